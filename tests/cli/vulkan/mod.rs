//! The Vulkan layer, on lavapipe. The programs are in `tests/programs/vulkan`.

mod calls;
pub mod layers;
mod times;

use std::process::Command;
use std::sync::LazyLock;

use gpuscope_trace::{Event, Reader};

use crate::support::{CACHE, FILE, GPUSCOPE, Ran, Sandbox, compile, source};

/// The arguments of `dispatches`, each a way to run a command buffer again.
pub const WAYS: [&str; 7] = ["reused", "recorded-again", "masked", "pending", "together", "secondary", "streamed"];
const LEVELS: [&str; 4] = ["none", "frames", "passes", "draws"];

pub fn sandbox() -> Sandbox {
    let mut drivers = std::fs::read_dir("/usr/share/vulkan/icd.d").into_iter().flatten().flatten();
    let names = [format!("lvp_icd.{}.json", std::env::consts::ARCH), "lvp_icd.json".into()];
    let lavapipe = drivers.find(|driver| names.iter().any(|name| driver.file_name() == **name));
    let lavapipe = lavapipe.expect("scripts/test installs lavapipe").path();
    Sandbox::new().with("VK_ICD_FILENAMES", lavapipe.to_str().unwrap()).with("XDG_RUNTIME_DIR", CACHE)
}

pub fn program(name: &str) -> &'static str {
    program_at(&format!("vulkan/{name}"))
}

pub fn program_at(path: &str) -> &'static str {
    static SHADERS: LazyLock<String> = LazyLock::new(|| {
        let folder = format!("{CACHE}/shaders");
        std::fs::create_dir_all(&folder).unwrap();
        for name in ["cover.vert", "spin.comp", "spin.frag"] {
            // Made aside, since under nextest another process may be reading the previous copy.
            let (aside, mut glslang) = (format!("{folder}/{}.h", std::process::id()), Command::new("glslangValidator"));
            glslang.args(["-V", "--quiet", "--vn", &name.replace('.', "_"), "-o", &aside]);
            let status = glslang.arg(source(&format!("programs/vulkan/{name}"))).status();
            assert!(status.is_ok_and(|status| status.success()), "{glslang:?} failed; scripts/test installs it");
            std::fs::rename(aside, format!("{folder}/{name}.h")).unwrap();
        }
        folder
    });
    compile(path, &path.replace('/', "-"), &["-I", &SHADERS, "-lvulkan", "-lX11", "-pthread"])
}

/// Some programs wait for ever if the layer waits for the device.
pub fn record(sandbox: &Sandbox, options: &[&str], command: &[&str]) -> Ran {
    sandbox.run(&[&[GPUSCOPE, "record", "--force", "-o", FILE], options, &["--", "timeout", "300"], command].concat())
}

pub fn table<T: Event>(sandbox: &Sandbox) -> (Vec<T>, Reader) {
    let reader = Reader::open(&sandbox.path(FILE)).unwrap();
    (reader.blocks_of::<T>().flat_map(|block| reader.rows(block)).collect(), reader)
}
