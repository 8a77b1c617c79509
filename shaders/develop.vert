#include reduce.vert
