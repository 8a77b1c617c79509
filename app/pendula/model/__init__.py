"""What a user writes about a system, read and checked."""
