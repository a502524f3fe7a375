//! CUDA, through stand-ins for the driver, the runtime and CUPTI that are compiled against NVIDIA's headers.

mod calls;
mod course;
mod hardware_check;
mod headers;
mod library;
mod work;

use std::path::PathBuf;

use gpuscope_trace::{Event, Reader};
use serde_json::{Value, json};

use crate::support::*;

const RELEASES: [u32; 3] = [11, 12, 13];
const FIRST_DEVICE: &str = "0000:c1:00.0";
const SAXPY: &str = "saxpy<float, 4>";

/// Holds `include` and `lib`, from the wheels of that major release.
fn wheels(release: u32) -> PathBuf {
    let folder = std::env::var("GPUSCOPE_TEST_CUDA").expect("scripts/test names the folder of CUDA's headers");
    format!("{folder}/{release}").into()
}

/// The stand-ins of one release. The driver and the runtime lie in `driver`, apart from CUPTI.
pub struct Toolkit {
    driver: String,
    cupti: &'static str,
    pub app: &'static str,
    release: u32,
}

impl Toolkit {
    pub fn of(release: u32) -> Self {
        let driver = format!("{CACHE}/cuda{release}/driver");
        std::fs::create_dir_all(&driver).unwrap();
        let mut toolkit = Self { driver, cupti: "", app: "", release };
        let libcuda = toolkit.library("driver", "driver/libcuda.so.1", &[]);
        let runtime = toolkit.library("runtime", &format!("driver/libcudart.so.{release}"), &[libcuda]);
        let name = if release == 11 { "libcupti.so.11.8".into() } else { format!("libcupti.so.{release}") };
        toolkit.cupti = toolkit.library("cupti", &name, &[libcuda]);
        toolkit.app = toolkit.build("app", "app", &["-g", runtime, libcuda]);
        toolkit
    }

    fn build(&self, source: &str, output: &str, flags: &[&str]) -> &'static str {
        let headers = format!("-isystem{}", wheels(self.release).join("include").display());
        let flags = [&["-O0", "-pthread", &headers], flags, &["-ldl"]].concat();
        compile(&format!("cuda/{source}"), &format!("cuda{}/{output}", self.release), &flags)
    }

    fn library(&self, source: &str, output: &str, flags: &[&str]) -> &'static str {
        let name = format!("-Wl,-soname,{}", output.trim_start_matches("driver/"));
        self.build(source, output, &[&["-shared", "-fPIC", &name], flags].concat())
    }

    pub fn sandbox(&self) -> Sandbox {
        Sandbox::new().with("LD_LIBRARY_PATH", &self.driver).with("GPUSCOPE_CUPTI", self.cupti)
    }

    fn record(&self, case: &str, quirk: &str, options: &[&str]) -> Sandbox {
        let sandbox = self.sandbox().with("STANDIN", quirk);
        sandbox.gpuscope(&[&["record", "-o", FILE], options, &["--", self.app, case]].concat()).succeeded();
        sandbox
    }
}

fn newest() -> Toolkit {
    Toolkit::of(13)
}

fn all<T: Event>(sandbox: &Sandbox) -> Vec<T> {
    let reader = Reader::open(&sandbox.path(FILE)).unwrap();
    reader.blocks_of::<T>().flat_map(|block| reader.rows(block)).collect()
}

fn table(rows: &[Value], keys: &str) -> Value {
    rows.iter().map(|row| figures(row, keys)).collect()
}

#[track_caller]
fn note<'a>(report: &'a Value, kind: &str) -> &'a str {
    let found = rows(report, "notes").iter().find(|note| note["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind} in {:#}", report["notes"]))["message"].as_str().unwrap()
}
