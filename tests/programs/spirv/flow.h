// Both GLSL and OpenCL C. Tests find a line by its mark, and work out how often it runs.

uint collatz(uint n) { // @function
    uint steps = 0u; // @collatz
    while (n != 1u) { // @while
        if ((n & 1u) == 1u) { // @parity
            n = 3u * n + 1u; // @odd
        } else {
            n = n >> 1; // @even
        }
        steps++; // @step
    }
    return steps;
}

uint wander(uint id, uint x) {
    switch (id % 5u) { // @switch
    case 0u:
        x += 3u; // @zero
    case 1u:
        x *= 5u; // @one
        break;
    case 3u:
        return x; // @three
    default:
        x ^= 7u; // @default
    }
    for (uint i = 0u; i < id % 7u; i++) { // @for
        if (i == 2u) // @skip
            continue;
        if (i == 4u && x > collatz(2u)) // @stop
            break;
        x += i; // @add
    }
    do {
        id /= 4u; // @do
    } while (id > 0u);
    if (x == 0xffffffffu)
        x = 0u; // @never
    return x;
}
