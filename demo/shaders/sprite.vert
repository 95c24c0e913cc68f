layout(location = 0) in ELEMENT tint;
layout(location = 0) out ELEMENT passed;
layout(binding = 0) readonly buffer Sprites { vec4 items[]; } sprites;

void main() {
    uint instance = uint(gl_InstanceIndex);
    vec4 sprite = AT(sprites.items, instance);
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    passed = tint;
    gl_Position = vec4(sprite.xy + corner * sprite.zw, 0.0, 1.0);
}
