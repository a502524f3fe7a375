//! OpenGL, on Mesa's software drivers. The programs are in `tests/programs/gl`.

mod calls;
mod capture;
mod loading;
mod real_programs;
mod three_ways;
mod timing;

use crate::support::{Sandbox, compile};

pub fn program(name: &str) -> &'static str {
    compile(&format!("gl/{name}"), &format!("gl-{name}"), &["-lEGL", "-lGL", "-lX11", "-lm", "-pthread", "-ldl"])
}

pub fn sandbox(driver: &str) -> Sandbox {
    Sandbox::new().with("LIBGL_ALWAYS_SOFTWARE", "1").with("GALLIUM_DRIVER", driver)
}

/// Records a command that must succeed, and print what it does untraced.
#[track_caller]
fn record_unchanged(sandbox: &Sandbox, options: &[&str], command: &[&str]) -> String {
    let untraced = sandbox.run(command).succeeded();
    assert_eq!(sandbox.record_with(options, command).succeeded(), untraced, "{command:?}");
    untraced
}
