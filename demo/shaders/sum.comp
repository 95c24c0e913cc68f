layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer Terms { ELEMENT items[]; } terms;
layout(binding = 1) buffer Sums { ELEMENT items[]; } sums;
layout(constant_id = 0) const uint span = 4u;

void main() {
    uint group = gl_GlobalInvocationID.x;
    ELEMENT total = ELEMENT(0.0);
    for (uint offset = 0u; offset < span; offset++) {
        uint index = group * span + offset;
        total += AT(terms.items, index);
    }
    AT(sums.items, group) = total;
}
