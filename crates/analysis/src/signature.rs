//! C++ names, which for the kernels of libraries run to thousands of characters.

/// Leaves out the result, the parameters and the namespaces. Any other name stays as it is.
pub fn brief(name: &str) -> String {
    let Some(function) = without_parameters(name) else { return name.into() };
    let function = function.strip_prefix("void ").unwrap_or(function).replace("(anonymous namespace)::", "");
    let mut text = String::new();
    for part in function.split_inclusive("::") {
        // After `>` or `)` it is a type's or function's member, and the owner stays.
        let owner =
            part.strip_suffix("::").map(|part| part.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_'));
        text += owner.filter(|owner| owner.len() + 2 < part.len()).unwrap_or(part);
    }
    text.replace(" >", ">")
}

/// Of a stack's frame: without its parameters and what follows them. A lambda goes by the function that holds it.
pub fn function(name: &str) -> &str {
    let is_outside_brackets = |head: &&str| head.matches(['<', '(']).count() <= head.matches(['>', ')']).count();
    let name = name.match_indices("::{lambda").map(|(at, _)| &name[..at]).find(is_outside_brackets).unwrap_or(name);
    let unqualified = name.trim_end_matches(|c| !")>}:".contains(c));
    without_parameters(unqualified).unwrap_or(name)
}

fn without_parameters(name: &str) -> Option<&str> {
    let mut depth = 0;
    let (open, _) = name.strip_suffix(')')?.rmatch_indices(['(', ')']).find(|&(_, bracket)| {
        depth += if bracket == ")" { 1 } else { -1 };
        depth < 0
    })?;
    // A remark in brackets has a blank before it.
    Some(&name[..open]).filter(|function| !function.is_empty() && !function.ends_with(' '))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_tells_kernels_apart() {
        let long = "void at::native::(anonymous namespace)::each<4, at::native::Add<float>, at::detail::Array<char*, 3> \
                    >(int, void (*)(int), at::native::Add<float>)";
        assert_eq!(brief(long), "each<4, Add<float>, Array<char*, 3>>");
        assert_eq!(brief("void run<ns::mse(Iter&)::{lambda()#1}>(int)"), "run<mse(Iter&)::{lambda()#1}>");
        for name in ["saxpy", "Memcpy HtoD (Pinned -> Device)", "(unnamed kernel)", "aten::mm", "a)", "核()核"] {
            assert_eq!(brief(name), name);
        }
    }

    #[test]
    fn a_frame_keeps_its_namespaces_and_loses_its_parameters() {
        for (name, expected) in [
            ("Grid::step(std::function<void (int)>) const [clone .cold]", "Grid::step"),
            ("ns::(anonymous namespace)::each<(bool)1>(int)", "ns::(anonymous namespace)::each<(bool)1>"),
            ("Step::operator()(int)", "Step::operator()"),
            ("operator<(Key, Key)", "operator<"),
            ("main::{lambda(int)#1}::operator()(int) const", "main"),
            ("Grid::step(int) const::{lambda()#1}::operator()() const", "Grid::step"),
            ("void each<main::{lambda()#1}>(main::{lambda()#1})", "void each<main::{lambda()#1}>"),
        ] {
            assert_eq!(function(name), expected);
        }
        for name in ["main", "ns::(anonymous namespace)::step", "<fn(u32) as Step>::run", ""] {
            assert_eq!(function(name), name);
        }
    }
}
