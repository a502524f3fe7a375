#version 450
layout(push_constant) uniform Cost { int rounds; };
layout(constant_id = 0) const uint variant = 1;
layout(location = 0) out vec4 colour;

void main() {
    uint x = uint(gl_FragCoord.x) * 4096 + uint(gl_FragCoord.y);
    for (int i = 0; i < rounds; i++) x = (x ^ x >> 7) * 2654435761u + variant;
    colour = unpackUnorm4x8(x);
}
