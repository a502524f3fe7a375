use super::{Case, their_tokens};

const CASES: [&str; 14] = [
    "#define a b\n#define b a c\na b",
    "#define f(x) x g\n#define g(x) f(x)\nf(1)(2)(3) f f\n(4) f(f)(5)",
    "#define f(x) (x, f(x))\n#define id(x) x\nid(id(f(id(1)))) id(id)(2) id(id(id))(3)",
    "#define OPEN f(\n#define f(x) [x]\n#define NONE\nOPEN 1) f NONE (2) f((3, 4)) f() f(f(5) NONE)",
    "#define S(x) #x\n#define T(x) S(x)\n#define N 4\nS( a  +b \"\\n\" '\"' ) S() T(N/N.cl) S(N) T( -N- )",
    "#define P(a, b, c) a ## b ## c\n#define ab 7\nP(a, b, ) P(, , ) P(1, , 2) P(<, <, =) P(x y, z, w v) P(1e, +, 3)",
    "#define V(f, ...) f(0, ## __VA_ARGS__)\n#define W(all...) #all all\nV(g) V(g, 1, 2) W(1, 2) W()",
    "#define O(a, ...) a __VA_OPT__(, (__VA_ARGS__))\n#define NONE\nO(1) O(1, 2) O(1, NONE)",
    "#if -1 < 0u\na\n#elif 1 ? 2 : 1 / 0\nb\n#else\nc\n#endif\n#if 'a' == 97 && 010 + 0x10 == 24 && -7 / 2 == -3\nd\n#endif",
    "#if 0\nit's\n#if 1\n#bad\n#else\n#endif\n#elif defined A || !defined(B) && (1 << 40) >> 38 == 4\nyes\n#endif",
    "#define A\n#define HAS defined(A)\n#if HAS\na\n#endif\n#undef A\n#ifndef A\nb\n#endif",
    "#def\\\nine L __LINE__ /* a\nb */ + 1\nL // c \\\nd\nL\n#line 70\nL __COUNTER__ __COUNTER__\r\n1.e+5-.5f",
    "#define f(x) <x>\nf(1\n#ifdef f\n2\n#else\n3\n#endif\n) _Pragma(\"unroll\") f(_Pragma(\"unroll\") 4)",
    "#define A 1\n#pragma push_macro(\"A\")\n#undef A\nA\n#pragma pop_macro(\"A\")\nA",
];

#[test]
fn tokens_equal_the_systems_preprocessors() {
    for source in CASES {
        assert_eq!(Case::of(source).preprocessed().0.unwrap(), their_tokens(source, ""), "{source}");
    }
    let (source, options) = ("A B C(2) D E", "-DA -D B=A+A -DC(x)=x*x -DD -UD -DE=");
    assert_eq!(Case { options, ..Case::of(source) }.preprocessed().0.unwrap(), their_tokens(source, options));
}

#[test]
fn the_driver_is_asked_once_and_only_about_what_if_tests() {
    let source = "#if __OPENCL_VERSION__ >= 120\n#ifdef cl_khr_fp64\n#if DRIVERS_SUM * 2 == 6 && !OTHER\nyes\n#endif\n#endif\n#endif";
    assert_eq!(Case::of(source).preprocessed(), (Ok(vec!["yes".into()]), 1));
    assert_eq!(
        Case::of("#define A\n#ifdef A\nDRIVERS_SUM\n#endif").preprocessed(),
        (Ok(vec!["DRIVERS_SUM".into()]), 0)
    );
    assert_eq!(Case::of("#ifndef cl_khr_fp64\n#error no\n#endif").preprocessed(), (Ok(vec![]), 1));
}

#[test]
fn headers_are_found_in_the_compilers_order() {
    let files = [
        ("my folder/a.h", "#pragma once\na\n#include \"deep/b.h\""),
        ("my folder/deep/b.h", "b\n#include \"c.h\"\n#include <c.h>"),
        ("my folder/deep/c.h", "beside"),
        ("other/c.h", "searched"),
        ("other/a.h", "hidden"),
        ("other/given.h", "hidden"),
        ("here.h", "current"),
    ];
    let source = "#define NAME <a.h>\n#include NAME\n#include \"a.h\"\n#include \"given.h\"\n#include \"./here.h\"";
    let headers = &[("given.h".into(), "given".into())];
    let case = Case { source, options: "-I \"my folder\" -Iother", files: &files, headers };
    assert_eq!(case.preprocessed().0.unwrap().join(" "), "a b beside searched given current");
}
