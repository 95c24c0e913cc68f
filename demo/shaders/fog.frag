layout(location = 0) in ELEMENT surface;
layout(location = 1) in float depth;
layout(location = 0) out ELEMENT colour;
layout(binding = 0) uniform Fog { ELEMENT tint; float start; float density; } fog;

void main() {
    float thickness = (depth - fog.start) * fog.density;
    float amount = SATURATE(thickness);
    colour = mix(surface, fog.tint, amount);
}
