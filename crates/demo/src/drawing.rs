//! A small animation with a common mistake: it builds an effect's shaders in the frame that first needs one, not while it loads.

use std::time::SystemTime;

use crate::Error;
use crate::egl::{Canvas, EGL, Egl};
use crate::error::first_success;

const FRAMES: u32 = 100;
const FIRST_WITH_SPARK: u32 = 41;
const SIDE: i32 = 512;
const SPARK_SIDE: i32 = 16;
/// Many small ones take long enough on any driver. One large one takes seconds on llvmpipe.
const SPARK_KINDS: u32 = 48;

const GLOW: &str =
    "gl_FragColor = vec4(1.0, 0.4, 0.1, 1.0) / (1.0 + distance(gl_FragCoord.xy, vec2(256.0)) / (1.0 + time));";

/// The number of the first display that can build the shaders.
pub fn find() -> Result<usize, Error> {
    let egl = Egl::open()?;
    let on = |display| Canvas::new(&egl, display, SIDE)?.build(&spark(0)).map(|_| display);
    first_success((0..egl.display_count()).map(on), Error::NoDevice(&EGL))
}

pub fn run(display: usize) -> Result<(), Error> {
    let egl = Egl::open()?;
    let canvas = Canvas::new(&egl, display, SIDE)?;
    let mut layers = vec![(canvas.build(GLOW)?, SIDE)];
    for frame in 0..FRAMES {
        if frame == FIRST_WITH_SPARK {
            let mut sparks = (0..SPARK_KINDS).map(|kind| canvas.build(&spark(kind))).collect::<Result<Vec<_>, _>>()?;
            layers.extend(sparks.pop().map(|spark| (spark, SPARK_SIDE)));
        }
        layers.iter().for_each(|(program, side)| canvas.draw(program, *side, frame as f32));
        canvas.present()?;
    }
    Ok(())
}

/// Its seed is new each time, so that the driver's cache lacks it, as on a program's first run.
fn spark(kind: u32) -> String {
    let seed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_micros();
    format!("gl_FragColor = fract(gl_FragCoord.xyxy * {kind}.5 + time * 1.{seed:06});")
}
