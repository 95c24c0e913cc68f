layout(location = 0) in vec3 rest;
layout(location = 1) in vec3 pose;
layout(location = 2) in ELEMENT detail;
layout(location = 0) out ELEMENT passed;
layout(binding = 0) uniform Frame { mat4 projection; float blend; } frame;

void main() {
    passed = detail;
    gl_Position = frame.projection * vec4(mix(rest, pose, frame.blend), 1.0);
}
