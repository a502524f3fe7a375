//! OpenGL, on Mesa's software drivers. The programs are in `tests/programs/gl`.

mod calls;
mod capture;
mod loading;
mod real_programs;
mod three_ways;
mod timing;

use crate::support::{FILE, Ran, Sandbox, compile};

pub fn program(name: &str) -> &'static str {
    compile(&format!("gl/{name}"), &format!("gl-{name}"), &["-lEGL", "-lGL", "-lX11", "-lm", "-pthread", "-ldl"])
}

pub fn sandbox(driver: &str) -> Sandbox {
    Sandbox::new().with("LIBGL_ALWAYS_SOFTWARE", "1").with("GALLIUM_DRIVER", driver)
}

fn record_with(sandbox: &Sandbox, options: &[&str], command: &[&str]) -> Ran {
    sandbox.gpuscope(&[&["record", "--force", "-o", FILE], options, &["--"], command].concat())
}

/// Records a command that must succeed, and print what it does untraced.
#[track_caller]
fn record_unchanged(sandbox: &Sandbox, options: &[&str], command: &[&str]) -> String {
    let untraced = sandbox.run(command).succeeded();
    assert_eq!(record_with(sandbox, options, command).succeeded(), untraced, "{command:?}");
    untraced
}
