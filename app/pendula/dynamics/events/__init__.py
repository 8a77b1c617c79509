"""What interrupts smooth motion."""
