// One of TAPS places that are spread evenly over the unit disc, as a sunflower's seeds are.
vec2 in_disc(int index) {
    float turn = 2.39996 * float(index);
    return sqrt((float(index) + 0.5) / float(TAPS)) * vec2(cos(turn), sin(turn));
}
