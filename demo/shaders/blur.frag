layout(location = 0) in vec2 centre;
layout(location = 0) out ELEMENT colour;
#if NEW && defined(MOVED_BINDING)
layout(binding = 2) uniform sampler2D picture;
#else
layout(binding = 1) uniform sampler2D picture;
#endif
layout(binding = 0) uniform Kernel { vec2 stride; int radius; } kernel;

void main() {
    ELEMENT total = ELEMENT(0.0);
    for (int tap = -kernel.radius; tap <= kernel.radius; tap++) {
        total += ELEMENT(texture(picture, centre + kernel.stride * float(tap)));
    }
    colour = total / float(2 * kernel.radius + 1);
}
