//! A script that uses each kind of pointer, with one thing wrong in each of many copies.

use super::*;

const SCRIPT: &str = r#"
    glGenTextures 1 &[5]
    glBindTexture GL_TEXTURE_2D 5
    glPixelStorei GL_UNPACK_ROW_LENGTH 16
    glPixelStorei GL_UNPACK_SKIP_ROWS 1
    glTexImage2D GL_TEXTURE_2D 0 GL_RGBA 16 16 0 GL_RGBA GL_UNSIGNED_BYTE zeros:1088
    glTexParameterfv GL_TEXTURE_2D GL_TEXTURE_BORDER_COLOR [0,0,0,1]
    glGetTexImage GL_TEXTURE_2D 0 GL_RGBA GL_FLOAT 0x1000
    glCompressedTexImage2D GL_TEXTURE_2D 0 0x83f0 32 32 0 512 zeros:512
    glPixelStorei GL_PACK_SKIP_PIXELS 1
    glReadPixels 0 0 8 8 GL_RGBA GL_UNSIGNED_BYTE 0x1000
    glGenBuffers 2 &[7,8]
    glBindBuffer GL_ELEMENT_ARRAY_BUFFER 7
    glBufferData GL_ELEMENT_ARRAY_BUFFER 256 zeros:256 GL_STATIC_DRAW
    glMapBufferRange GL_ELEMENT_ARRAY_BUFFER 2 200 GL_MAP_WRITE_BIT = 0x9000
    memcpy 0x9002 u16:[1,2,3] 6
    glUnmapBuffer GL_ELEMENT_ARRAY_BUFFER = 1
    glGetBufferSubData GL_ELEMENT_ARRAY_BUFFER 0 256 0x1000
    glEnableClientState GL_VERTEX_ARRAY
    glVertexPointer 3 GL_FLOAT 64 zeros:204
    glDrawElements GL_POINTS 4 GL_UNSIGNED_SHORT 2
    glBindBuffer GL_ELEMENT_ARRAY_BUFFER 0
    glDrawRangeElements GL_POINTS 0 3 2 GL_UNSIGNED_SHORT u16:[3,0]
    glMultiDrawArrays GL_POINTS [0,2] [2,2] 2
    glDrawElementsBaseVertex GL_POINTS 1 GL_UNSIGNED_BYTE u8:[1] 2
    glNewList 3 GL_COMPILE
    glDrawArrays GL_POINTS 1 3
    glEndList
    glCallLists 2 GL_UNSIGNED_SHORT u16:[3,3]
    glBegin GL_POINTS
    glArrayElement 3
    glEnd
    glMap1f GL_MAP1_VERTEX_3 0 1 3 2 [0,0,0,1,1,1]
    glCreateShader GL_VERTEX_SHADER = 4
    glShaderSource 4 1 ["void main() {}"] [14]
    glObjectLabel GL_TEXTURE 5 4 "name"
    glFenceSync GL_SYNC_GPU_COMMANDS_COMPLETE 0 = 0xf0
    glClientWaitSync 0xf0 0 0 = GL_ALREADY_SIGNALED
    glDeleteSync 0xf0
    glDeleteBuffers 2 [7,8]
"#;
const COPIES: usize = 150;

fn mutated(random: &mut impl FnMut(usize) -> usize) -> String {
    let mut lines = Vec::from_iter(
        script::lines(SCRIPT).map(|line| Vec::from_iter(script::tokens(line).into_iter().map(String::from))),
    );
    let (at, other) = (random(lines.len()), random(lines.len()));
    let count = lines[at].len();
    match random(8) {
        0 => _ = lines.remove(at),
        1 => lines.swap(at, other),
        _ if count > 1 => {
            let token = &mut lines[at][1 + random(count - 1)];
            let number = script::integer(token).unwrap_or(1);
            let numbers = [0, -1, number + 1, number * 2, 4000, 0x7fff_ffff, (-1 << 32) + 4000].map(|n| n.to_string());
            let others = ["zeros:1", "[]", "[4000,-1]", "&[]", "\"\"", "lost:0", "u16:[60000,60000,60000]"];
            *token = if random(3) > 0 {
                numbers[random(numbers.len())].clone()
            } else {
                others[random(others.len())].into()
            };
        }
        _ => {}
    }
    String::from_iter(lines.iter().map(|tokens| tokens.join(" ") + "\n"))
}

#[test]
fn no_mutation_crashes_the_replay_or_the_driver() {
    let sandbox = sandbox().with("MALLOC_PERTURB_", "165");
    let framed =
        |calls: &str| format!("{WINDOW}{calls}{SWAP}\nglXMakeCurrent 0xd 0 0 = 1\nglXDestroyContext 0xd 0xc1\n");
    assert_eq!(replay(&sandbox, &framed(SCRIPT), &[]).stderr, "");
    let seeds = std::env::var("GPUSCOPE_TEST_SEEDS").map_or(2, |count| count.parse().unwrap());
    for seed in 1..=seeds {
        let mut numbers = fastrand::Rng::with_seed(seed);
        let mut random = |limit| numbers.usize(..limit);
        let script = String::from_iter((0..COPIES).map(|_| framed(&mutated(&mut random))));
        let ran = replay(&sandbox, &script, &[]);
        let call =
            ran.stderr.rsplit_once(" at call ").and_then(|(_, rest)| rest.split(',').next()?.parse::<usize>().ok());
        let before =
            call.map(|call| Vec::from_iter(script::lines(&script).take(call + 1).skip(call.saturating_sub(45))));
        assert_eq!(ran.code, Some(0), "seed {seed}: {:?} after {before:#?}", ran.stderr.lines().last());
        assert!(
            ran.stdout.starts_with(&format!("Replayed {COPIES} frames")) && ran.stderr.contains("; skipped"),
            "{ran:#?}"
        );
    }
}
