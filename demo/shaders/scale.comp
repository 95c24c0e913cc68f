layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Source { ELEMENT items[]; } source;
layout(binding = 1) writeonly buffer Target { ELEMENT items[]; } target;
layout(push_constant) uniform Settings { float factor; } settings;

void main() {
    uint index = gl_GlobalInvocationID.x;
    ELEMENT item = AT(source.items, index);
    AT(target.items, index) = item * settings.factor;
}
