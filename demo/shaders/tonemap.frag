layout(location = 0) in ELEMENT radiance;
layout(location = 0) out ELEMENT colour;
layout(binding = 0) uniform Camera { float exposure; float white; } camera;

ELEMENT compress(ELEMENT light) {
    return light * (1.0 + light / (camera.white * camera.white)) / (1.0 + light);
}

void main() {
    ELEMENT mapped = compress(radiance * camera.exposure);
    colour = SATURATE(mapped);
}
