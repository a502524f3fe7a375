//! The frames of an OpenGL program: as it drew them, and as each tool replays them.

use std::fs::{self, File};
use std::io::BufReader;

use super::{FILE, GPUSCOPE, Sandbox, Xvfb, assert_whole, compile};

const LIVE: &str = "live.ppm";
const DRIVER: &str = "libGLX_readback.so.0";
const TRACE: &str = "run.trace";

#[derive(Clone, PartialEq)]
pub struct Image {
    pub size: [usize; 2],
    /// Red, green and blue, from the top row down.
    pub pixels: Vec<u8>,
}

/// apitrace has a tracer and a replayer for each.
#[derive(Clone, Copy)]
pub enum Binding {
    Glx,
    Egl,
}

/// A sandbox with a display, on llvmpipe.
pub struct Stage {
    pub sandbox: Sandbox,
    _display: Xvfb,
}

impl Stage {
    pub fn new() -> Self {
        let display = Xvfb::start();
        let sandbox = Sandbox::new().with("LIBGL_ALWAYS_SOFTWARE", "1").with("GALLIUM_DRIVER", "llvmpipe");
        let driver = compile("gl/readback", "gl-readback", &["-shared", "-fPIC", "-ldl", "-pthread"]);
        std::os::unix::fs::symlink(driver, sandbox.path(DRIVER)).unwrap();
        sandbox.write(
            "driver.json",
            format!(r#"{{"file_format_version": "1.0.0", "ICD": {{"library_path": "{driver}"}}}}"#),
        );
        Self { sandbox: sandbox.with("DISPLAY", &display.display), _display: display }
    }

    /// What a command showed at each swap, read back below any tracer.
    #[track_caller]
    pub fn live(&self, command: &[&str]) -> Vec<Image> {
        let path = |name| self.sandbox.path(name).display().to_string();
        let variables = [
            format!("READBACK={}", path(LIVE)),
            format!("LD_LIBRARY_PATH={}", path("")),
            format!("__EGL_VENDOR_LIBRARY_FILENAMES={}", path("driver.json")),
            "__GLX_VENDOR_LIBRARY_NAME=readback".into(),
        ];
        self.sandbox.write(LIVE, "");
        self.sandbox.run(&[&["env"][..], &variables.each_ref().map(String::as_str), command].concat()).succeeded();
        images(&fs::read(self.sandbox.path(LIVE)).unwrap())
    }

    /// Records into [`FILE`], and returns the live frames.
    #[track_caller]
    pub fn record(&self, options: &[&str], command: &[&str]) -> Vec<Image> {
        self.live(&[&[GPUSCOPE, "record", "--replayable", "--force", "-o", FILE], options, &["--"], command].concat())
    }

    /// apitrace records into [`TRACE`]. Returns the live frames.
    #[track_caller]
    fn trace(&self, binding: Binding, command: &[&str]) -> Vec<Image> {
        let api = if matches!(binding, Binding::Glx) { "gl" } else { "egl" };
        _ = fs::remove_file(self.sandbox.path(TRACE));
        self.live(&[&["apitrace", "trace", "-a", api, "-o", TRACE], command].concat())
    }

    /// By gpuscope, which has no display and must pass over no call.
    #[track_caller]
    pub fn replay(&self, file: &str) -> Vec<Image> {
        let folder = self.sandbox.path("snapshots");
        _ = fs::remove_dir_all(&folder);
        let ran = self.sandbox.run(&["env", "-u", "DISPLAY", GPUSCOPE, "replay", file, "--snapshots", "snapshots"]);
        assert!(ran.code == Some(0) && !ran.stderr.contains("warning: call"), "{ran:#?}");
        let files = (0..).map_while(|frame| File::open(folder.join(format!("{frame:06}.png"))).ok());
        let image = |file| {
            let mut reader = png::Decoder::new(BufReader::new(file)).read_info().unwrap();
            let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
            let info = reader.next_frame(&mut pixels).unwrap();
            Image { size: [info.width, info.height].map(|side| side as usize), pixels }
        };
        files.map(image).collect()
    }

    /// By apitrace.
    #[track_caller]
    pub fn retrace(&self, binding: Binding, file: &str) -> Vec<Image> {
        let replayer = if matches!(binding, Binding::Glx) { "glretrace" } else { "eglretrace" };
        let output = self.sandbox.command(&[replayer, "--snapshot-prefix=-", "--snapshot-format=PNM", file]).output();
        let output = output.expect("apitrace should run; scripts/test installs it");
        assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
        images(&output.stdout)
    }

    /// [`FILE`] gives these frames by our replay, and as an export by apitrace's.
    #[track_caller]
    pub fn assert_replays_to(&self, binding: Binding, live: &[Image]) {
        assert_same_frames("our replay", live, &self.replay(FILE));
        self.sandbox.gpuscope(&["export", FILE, "--format", "apitrace", "--force", "-o", "export.trace"]).succeeded();
        // apitrace resizes its window during the first frame, and often shows noise for it.
        assert_same_frames("apitrace's replay, from frame 1", &live[1..], &self.retrace(binding, "export.trace")[1..]);
    }

    /// Both tools capture the command, which must draw two frames or more, and each replays the other's capture.
    /// Returns how many frames it drew each time.
    #[track_caller]
    pub fn assert_three_ways(&self, binding: Binding, command: &[&str]) -> [usize; 2] {
        let live = self.record(&[], command);
        assert_whole(&self.sandbox.report());
        self.assert_replays_to(binding, &live);
        [live.len(), self.assert_replays_apitraces(binding, command)]
    }

    /// Returns the number of frames.
    #[track_caller]
    pub fn assert_replays_apitraces(&self, binding: Binding, command: &[&str]) -> usize {
        let live = self.trace(binding, command);
        assert_same_frames("our replay of apitrace's capture", &live, &self.replay(TRACE));
        live.len()
    }
}

/// Frames that are all of one colour would prove nothing, and fail.
#[track_caller]
pub fn assert_same_frames(what: &str, expected: &[Image], found: &[Image]) {
    let mut colours = expected.iter().flat_map(|image| image.pixels.chunks(3));
    assert!(colours.next().is_some_and(|first| colours.any(|colour| colour != first)), "{what}: nothing was drawn");
    assert_eq!(found.len(), expected.len(), "{what}: the number of frames");
    let difference = |(frame, (expected, found)): (usize, (&Image, &Image))| {
        let pairs = expected.pixels.chunks(3).zip(found.pixels.chunks(3));
        match expected.size == found.size {
            _ if expected == found => None,
            true => Some(format!("frame {frame}: {} pixels", pairs.filter(|(a, b)| a != b).count())),
            false => Some(format!("frame {frame}: {:?}, not {:?}", found.size, expected.size)),
        }
    };
    let differences = Vec::from_iter(expected.iter().zip(found).enumerate().filter_map(difference));
    assert!(differences.is_empty(), "{what} differs in {differences:#?}");
}

/// PPM images, one after the other.
fn images(mut bytes: &[u8]) -> Vec<Image> {
    let mut images = Vec::new();
    while bytes.starts_with(b"P6\n") {
        let mut line = || {
            let line = bytes.split_off(..=bytes.iter().position(|&byte| byte == b'\n').unwrap()).unwrap();
            str::from_utf8(line).unwrap().trim()
        };
        let (width, height) = std::iter::repeat_with(&mut line)
            .skip(1)
            .find(|line| !line.starts_with('#'))
            .unwrap()
            .split_once(' ')
            .unwrap();
        let size: [usize; 2] = [width, height].map(|side| side.parse().unwrap());
        assert_eq!(line(), "255");
        // A program that was killed may have left part of one.
        let Some(pixels) = bytes.split_off(..3 * size[0] * size[1]) else { break };
        images.push(Image { size, pixels: pixels.into() });
    }
    images
}
