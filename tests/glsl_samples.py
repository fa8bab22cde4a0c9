"""Users' GLSL that takes in most of the language. Each is the code of a node with an input `c`."""

_BODIES = {
    "swizzles": """
        vec4 v = c; v.zx = v.xy * 2.0; v.ga += 1.0; v[2] -= c[3]; v.xyz.y *= 3.0;
        int i = int(c.x * 4.0); v[i] = -v[i];
        return v + vec4(c.x.xx, vec2(c)) + vec4(ivec2(c.st * 9), true, 2u);""",
    "side effects": """
        int i = 0, j = 5; float a[4];
        a[i++] = c.x; a[i++] = c.y; a[++i] = c.z; a[2] = float(j -= 2);
        bool seen = c.x > 0.5 && ++j > 0 || (j += 10) > 99;
        float k = c.y > 0.5 ? i++ : --j;
        return vec4(a[0] + a[1] * a[2], a[3] + k, (i++, i + j), seen ^^ true);""",
    "comparisons as arguments": """
        bvec2 p = bvec2(c.x < c.y, c.z > c.w); int i = int(c.x * 99.0);
        return vec4(c.y < c.z, i >> 2, p.x ? c.x < c.w : c.y >= c.z, p.y);""",
    "flags in arrays": """
        bool one[8]; bvec2 two[8]; bvec3 three[8]; int at = int(c.x * 7.9);
        for (int i = 0; i < 8; ++i) {
            int k = (i + at) % 8; bvec4 b = lessThan(fract(c * float(i + 1)), vec4(0.5));
            one[k] = b.x; two[k] = b.yz; three[k] = b.wzx;
        }
        at = int(c.y * 7.9);
        return vec4(one[at], two[at], dot(vec3(three[at]), vec3(1, 2, 4)));""",
    "loops": """
        float sum = 0.0; int n = 0;
        for (int i = 0, j = 9; i < j; ++i, j -= 2) { if (i == 1) continue; sum += c[i] * j; }
        do { if (++n == 2) continue; sum += 0.5; } while (n < 4);
        while (n-- > 0) { if (sum > 9.0) break; sum *= 1.25; }
        for (float x = 0.; x < 1.; x += .25) sum += x;
        for (;;) if (++n > 3) break;
        return vec4(sum, n, 1e1, 1.f);""",
    "switch": """
        vec4 v = vec4(0);
        switch (int(c.x * 6.0)) {
            case 0: v.x = 1.0;
            case 1: case 2: v.y = 2.0; break;
            default: v.z = 3.0;
            case 4: v.w = 4.0; if (c.y > 0.5) break; return -c;
        }
        return v;""",
    "matrices": """
        mat2 a = mat2(c) + mat2(2.0); mat3 b = mat3(a); b[2].xy = c.zw;
        mat2x3 wide = mat2x3(c.xyz, c.wzy); mat4 m = mat4(b) * 2.0 - 0.25;
        vec2 v = c.xy; v *= a; a *= a; a /= 3.0;
        mat3 o = outerProduct(c.xyz, c.yzw) + matrixCompMult(b, -b) + wide * transpose(wide);
        return vec4(inverse(a) * v + c.xyz * wide, (inverse(b) * o)[1][2], determinant(o))
            + inverse(m) * c + vec4(wide * v, (m / (m + 9.0))[3].x);""",
    "integers": """
        int i = int(c.x * 2000.0) - 1000; uint u = uint(c.y * 4e9); uvec2 w = uvec2(u, i);
        uint high, low, carry; int upper, lower;
        umulExtended(u, u, high, low); imulExtended(i, 0x7654321, upper, lower);
        w = (w >> 3 | 1u << (i & 7)) ^ ~w & 0xff00u; w <<= ivec2(1, 2); w %= 1000u;
        uint owed, sum = uaddCarry(u, u, carry) + usubBorrow(1u, u, owed);
        sum += 2u * carry + owed + -u;
        int bits = bitCount(u) + findMSB(u) + findLSB(i) + findMSB(i) + bitfieldExtract(i, 4, 9);
        bits += int(bitfieldInsert(u, 5u, 3, 4) & 255u) + (bitfieldReverse(i) >> 24) + (1 << 31 >> 30);
        return vec4(w.x + w.y, (high ^ low ^ sum) % 999u, (upper ^ lower) & 1023, bits + i / 7 + 010);""",
    "built-ins": """
        vec2 whole; ivec2 exponent;
        vec2 parts = modf(c.xy * 9.0 - 4.0, whole) + whole + frexp(c.zw * 99.0, exponent);
        vec3 n = normalize(c.xyz), turned = reflect(c.wzy, n) + refract(n, n.yzx, 0.5);
        float single = dot(c.x, c.y) + normalize(c.x - 0.5) + reflect(c.x, c.y) + length(c.z - 1.0);
        vec4 v = mix(c, 1.0 - c, greaterThan(c, vec4(0.5))) + mix(c, c.yzwx, 0.25) + mod(c * 5.0, 2.0);
        v += smoothstep(0.2, 0.8, c) + step(0.5, c) + clamp(c, 0.3, 0.6) + max(c, 0.5) + sign(c - 0.5);
        v += asinh(c) + acosh(c + 2.0) + atanh(c * 0.5) + ldexp(c, ivec4(exponent, -3, 0));
        v.xyz += turned + faceforward(n, turned, c.xyz) + cross(n, turned) + atan(c.x, c.y);
        bool flags = c.xy == c.xy && c.xy != c.xx && any(not(isnan(c))) && !all(isinf(c));
        return v + vec4(parts, single + distance(c, v), flags);""",
    # Without the 0.5, NVIDIA's OpenGL rounds to a half before it floors.
    "packing": """
        vec4 v = c * 2.4 - 1.2;
        return unpackUnorm4x8(packUnorm4x8(v)) + unpackSnorm4x8(packSnorm4x8(v))
            + vec4(unpackUnorm2x16(packUnorm2x16(v.xy)), unpackSnorm2x16(packSnorm2x16(v.zw)))
            + unpackHalf2x16(packHalf2x16(floor(v.xy * 64.0) + 0.5)).xyxy
            + intBitsToFloat(floatBitsToInt(c) + 0x800000) + uintBitsToFloat(0x3f800000u);""",
}
SAMPLES = {name: f"vec4 f(vec4 c) {{{body}\n}}" for name, body in _BODIES.items()}
SAMPLES["functions"] = """
    float later(float x);
    float total = 1.0;
    void split(vec2 v, out float first, inout float second) { first = v.x; second += v.y; }
    float twice(float x) { x *= 2.0; total += x; return x; }
    vec2 twice(vec2 x) { return vec2(twice(x.x), twice(x.y)); }
    void both(inout vec2 v) { split(v * 3.0, v.y, v.x); }
    float later(float x) { if (x > 0.5) return 1.0; else return twice(1); }
    vec4 f(vec4 c) {
        float a, b = 1.0; vec2 v = c.zw;
        split(c.xy, a, b); both(v); both(c.yx);
        float picked = c.z > 0.5 ? twice(a) : later(b - 1.0);
        vec2 sum = twice(v) + c.xy;
        return vec4(sum, picked, total);
    }"""
SAMPLES["structs and arrays"] = """
    const int COUNT = 2 * 2 - 1;
    const float WEIGHTS[COUNT] = float[](0.25, 0.5, 0.25);
    const vec2 AXIS = normalize(vec2(3, 4)), SHORT = AXIS * 0.5;
    struct Hit { float distance, spare[2]; bool is_near; };
    struct Pair { Hit one; mat2 turn; };
    Hit nearer(Hit a, Hit b) { return a.distance < b.distance ? a : b; }
    float sum(float values[COUNT]) {
        float total = 0.0;
        for (int i = 0; i < values.length(); i++) total += values[i] * WEIGHTS[i];
        return total;
    }
    vec4 f(vec4 c) {
        Hit hits[2] = {Hit(c.x, float[2](1.0, 2.0), c.x < 0.5), {c.y, {3.0, 4.0}, false}};
        Pair pair = Pair(nearer(hits[0], hits[1]), mat2(c));
        float grid[2][3]; grid[1] = float[3](c.x, c.y, c.z);
        return vec4(pair.turn * SHORT, sum(grid[1]), pair.one.spare[int(pair.one.is_near)]);
    }"""
SAMPLES["macros and names"] = """
    #define SQUARE(x) ((x) * (x))
    #define LEVEL 3
    #define JOIN(a, b) a##b
    #if defined(LEVEL) && LEVEL * 2 > 5 && !defined OTHER
    #define GAIN 2.0
    #elif 1
    #define GAIN 3.0
    #else
    not even GLSL
    #endif
    struct loop { float fn, line, _x; };
    float lerp(float var) { float let = var, f32 = let; { float let = 2.0; f32 *= let; } return f32; }
    vec4 f(vec4 c) {
        float select = SQUARE(SQUARE(c.x + 1.0)), JOIN(frac, tion) = GAIN, float2 = c.z;
        loop pass = loop(select, fraction, lerp(float2)); /* a comment */
        return vec4(pass.fn, pass.line, pass._x, LEVEL);
    }"""
SAMPLES["textures"] = """
    vec4 near(sampler2D image, vec2 uv) { return textureOffset(image, uv, ivec2(1, 0)); }
    vec4 f(vec4 c, sampler2D photo, sampler2D grey) {
        ivec2 size = textureSize(photo, 0);
        return near(photo, c.xy) + near(grey, c.zw) + textureLod(photo, c.zy * 1.4 - 0.2, 0.0)
            + texelFetch(grey, ivec2(c.xw * vec2(size)), 0)
            + texelFetchOffset(photo, ivec2(1), 0, ivec2(1, 0));
    }"""
