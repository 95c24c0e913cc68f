layout(local_size_x = 128) in;
layout(binding = 0) buffer Positions { ELEMENT items[]; } positions;
layout(binding = 1) readonly buffer Velocities { ELEMENT items[]; } velocities;
layout(binding = 2) uniform Clock { float delta; uint count; } clock;

void main() {
    uint particle = gl_GlobalInvocationID.x;
    if (particle >= clock.count) {
        return;
    }
    ELEMENT moved = AT(positions.items, particle) + AT(velocities.items, particle) * clock.delta;
    AT(positions.items, particle) = moved;
}
