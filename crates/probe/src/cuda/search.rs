//! Finds the copies of libcupti that may serve this process. It is no part of the driver.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Names a libcupti, or its folder.
pub const OVERRIDE: &str = "GPUSCOPE_CUPTI";
/// Each major release of CUDA, newest first, with its file.
const RELEASES: [(u32, &str); 3] = [(13, "libcupti.so.13"), (12, "libcupti.so.12"), (11, "libcupti.so.11.8")];
/// Where it lies below a toolkit, a Python or conda environment, or `/usr`.
const BELOW_PREFIX: [&str; 6] =
    ["extras/CUPTI/lib64", "lib64", "lib", "lib/*-linux-gnu", "targets/*/lib", "cuda/extras/CUPTI/lib64"];
const PACKAGES: [&str; 1] = ["lib*/python3*/*-packages"];
const BELOW_PACKAGES: [&str; 2] = ["nvidia/cu1*/lib", "nvidia/cuda_cupti/lib"];
/// From the folder of libcudart: in a wheel, and in a toolkit of either layout.
const FROM_RUNTIME: [&str; 4] = [".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64", "../../../extras/CUPTI/lib64"];
const PREFIX_VARIABLES: [&str; 5] = ["VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"];
const SYSTEM_PREFIXES: [&str; 5] =
    ["usr/local/cuda*", "opt/cuda*", "opt/nvidia/hpc_sdk/*/*/cuda/*", "usr/local", "usr"];

/// What there is to go by.
pub struct Surroundings<'a> {
    /// The files that the process has mapped.
    pub loaded: &'a [PathBuf],
    /// The word that started it. A virtual environment's `python` is only a link, so its file does not tell.
    pub command: &'a Path,
    pub variable: &'a dyn Fn(&str) -> Option<OsString>,
    pub root: &'a Path,
    /// The newest major release that the driver supports.
    pub driver: Option<u32>,
}

pub fn loaded_files() -> Vec<PathBuf> {
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    let mut files: Vec<_> = maps.lines().filter_map(|line| Some(PathBuf::from(&line[line.find('/')?..]))).collect();
    files.dedup();
    files
}

pub fn command() -> PathBuf {
    let words = fs::read("/proc/self/cmdline").unwrap_or_default();
    OsStr::from_bytes(words.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

impl Surroundings<'_> {
    /// The best first. A bare name is for the dynamic loader to look up.
    pub fn candidates(&self) -> Vec<PathBuf> {
        if let Some(chosen) = self.path(OVERRIDE) {
            return if chosen.is_dir() { self.suitable(&[chosen]) } else { vec![chosen] };
        }
        // Two of them in one process would fight over the driver.
        let is_cupti = |path: &&PathBuf| ["libcupti.so", "libcupti-"].iter().any(|it| file_name(path).starts_with(it));
        if let Some(loaded) = self.loaded.iter().find(is_cupti) {
            return vec![loaded.clone()];
        }
        let mut found = self.suitable(&self.folders());
        if found.is_empty() {
            found.extend(self.releases().map(PathBuf::from));
        }
        found
    }

    /// For when no candidate could be opened.
    pub fn excuse(&self) -> String {
        let chosen = self.path(OVERRIDE);
        let folders = chosen.clone().map_or_else(|| self.folders(), |folder| vec![folder]);
        let any = folders.iter().flat_map(|folder| RELEASES.map(|(_, name)| folder.join(name))).find(|it| it.exists());
        let found = match (any, chosen, self.driver) {
            (Some(path), _, Some(driver)) => format!("{} is too new for this driver, of CUDA {driver}", path.display()),
            (_, Some(chosen), _) => format!("{OVERRIDE} names {}, which holds no libcupti", chosen.display()),
            _ => format!(
                "no libcupti was found beside libcudart, in LD_LIBRARY_PATH, PYTHONPATH, {}, the environments of \
                 python3 and nvcc, ~/.local, /usr/local/cuda*, /opt or /usr",
                PREFIX_VARIABLES.join(", ")
            ),
        };
        format!("{found}. {}", self.advice())
    }

    pub fn advice(&self) -> String {
        let wheel = match self.runtime().into_iter().chain(self.driver).min() {
            Some(..=11) => "nvidia-cuda-cupti-cu11",
            Some(12) | None => "nvidia-cuda-cupti-cu12",
            Some(_) => "nvidia-cuda-cupti",
        };
        format!("Run `pip install {wheel}` or install the CUDA toolkit, or set {OVERRIDE} to the library's path")
    }

    /// A driver serves older releases of CUPTI, and no newer one. That of the program's runtime knows its GPU.
    fn releases(&self) -> impl Iterator<Item = &'static str> {
        let mut releases =
            Vec::from_iter(RELEASES.iter().filter(|(major, _)| self.driver.is_none_or(|it| *major <= it)));
        releases.sort_by_key(|(major, _)| Some(*major) != self.runtime());
        releases.into_iter().map(|&(_, name)| name)
    }

    fn suitable(&self, folders: &[PathBuf]) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for path in self.releases().flat_map(|name| folders.iter().map(move |folder| folder.join(name))) {
            found.extend(path.canonicalize().ok().filter(|path| !found.contains(path)));
        }
        found
    }

    fn runtimes(&self) -> impl Iterator<Item = &PathBuf> {
        self.loaded.iter().filter(|path| file_name(path).starts_with("libcudart"))
    }

    fn runtime(&self) -> Option<u32> {
        self.runtimes().find_map(|path| file_name(path).split_once(".so.")?.1.split('.').next()?.parse().ok())
    }

    fn folders(&self) -> Vec<PathBuf> {
        let below = |bases: Vec<PathBuf>, patterns: &[&str]| -> Vec<_> {
            bases.iter().flat_map(|base| patterns.iter().flat_map(|pattern| expand(base, pattern))).collect()
        };
        let prefix_of = |program: &Path| Some(program.parent()?.parent()?.to_owned());
        let locate = |name: &Path| match name.components().count() {
            1 => self.list("PATH").iter().map(|folder| folder.join(name)).find(|path| path.is_file()),
            _ => Some(name.into()),
        };
        let is_python = |path: &PathBuf| file_name(path).trim_start_matches("lib").starts_with("python");
        let in_python = self.loaded.iter().any(is_python);
        let mut prefixes = Vec::from_iter(in_python.then(|| prefix_of(&locate(self.command)?)).flatten());
        prefixes.extend(PREFIX_VARIABLES.iter().filter_map(|name| self.path(name)));
        prefixes.extend(["python3", "nvcc"].into_iter().filter_map(|name| prefix_of(&locate(name.as_ref())?)));
        prefixes.extend(self.loaded.first().and_then(|program| prefix_of(program)));
        prefixes.extend(self.path("HOME").map(|home| home.join(".local")));
        prefixes.extend(below(vec![self.root.into()], &SYSTEM_PREFIXES));
        let in_use = |path: &PathBuf| path.ancestors().find(|it| file_name(it).ends_with("-packages")).map(Into::into);
        let mut packages: Vec<PathBuf> = self.loaded.iter().filter_map(in_use).collect();
        packages.dedup();
        packages.extend(self.list("PYTHONPATH").into_iter().chain(below(prefixes.clone(), &PACKAGES)));
        let wheels = below(packages, &BELOW_PACKAGES);
        let others = [
            below(self.runtimes().filter_map(|path| Some(path.parent()?.into())).collect(), &FROM_RUNTIME),
            self.list("LD_LIBRARY_PATH"),
            below(prefixes, &BELOW_PREFIX),
        ]
        .concat();
        // A package that is imported later gets the copy that we have loaded, and does not load with an older one.
        if in_python { [wheels, others] } else { [others, wheels] }.concat()
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        (self.variable)(name).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    /// Empty entries are left out, so that nothing is loaded from the current folder unasked.
    fn list(&self, name: &str) -> Vec<PathBuf> {
        let list = (self.variable)(name).unwrap_or_default();
        std::env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect()
    }
}

/// Each part of `pattern` may have one `*`. Of the names that match, the highest version comes first.
fn expand(base: &Path, pattern: &str) -> Vec<PathBuf> {
    let step = |folder: &PathBuf, part: &str| {
        let Some((start, end)) = part.split_once('*') else { return vec![folder.join(part)] };
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut found: Vec<_> =
            entries.filter(|path| file_name(path).strip_prefix(start).is_some_and(|it| it.ends_with(end))).collect();
        found.sort_by_cached_key(|path| {
            let numbers =
                file_name(path).split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse::<u32>().ok());
            std::cmp::Reverse(Vec::from_iter(numbers))
        });
        found
    };
    pattern.split('/').fold(vec![base.into()], |folders, part| folders.iter().flat_map(|it| step(it, part)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The best candidate, or else the excuse, among `files`. `@` stands for the root, and the variable `command` for that.
    fn choice(files: &[&str], loaded: &[&str], variables: &[(&str, &str)], driver: u32) -> String {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for path in files.iter().chain(loaded).map(|file| root.join(file)) {
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, "")).unwrap();
        }
        let value = |value: &str| value.replace('@', root.to_str().unwrap()).into();
        let variable = |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, it)| value(it));
        let loaded = Vec::from_iter(loaded.iter().map(|file| root.join(file)));
        let command = PathBuf::from(variable("command").unwrap_or_default());
        let around =
            Surroundings { loaded: &loaded, command: &command, variable: &variable, root: &root, driver: Some(driver) };
        let best = around.candidates().into_iter().find(|path| path.is_absolute());
        best.map_or_else(|| around.excuse(), |path| path.display().to_string()).replace(root.to_str().unwrap(), "@")
    }

    #[test]
    fn it_is_found_where_each_way_of_installing_puts_it() {
        let none = ("", "");
        for (file, loaded, variable) in [
            ("usr/local/cuda-12.4/extras/CUPTI/lib64/libcupti.so.12", "a/b/app", none),
            ("usr/local/cuda/targets/sbsa-linux/lib/libcupti.so.13", "a/b/app", none),
            ("usr/lib/x86_64-linux-gnu/libcupti.so.11.8", "a/b/app", none),
            ("usr/local/lib/python3.12/dist-packages/nvidia/cuda_cupti/lib/libcupti.so.12", "a/b/app", none),
            ("opt/nvidia/hpc_sdk/Linux_x86_64/25.1/cuda/12.6/extras/CUPTI/lib64/libcupti.so.12", "a/b/app", none),
            ("p/nvidia/cuda_cupti/lib/libcupti.so.12", "p/nvidia/cuda_runtime/lib/libcudart.so.12", none),
            ("t/extras/CUPTI/lib64/libcupti.so.12", "t/targets/x86_64-linux/lib/libcudart.so.12.4.127", none),
            ("env/lib/libcupti.so.12", "env/bin/python3.11", none),
            ("env/lib/libcupti.so.12", "a/b/app", ("CONDA_PREFIX", "@/env")),
            ("v/lib/python3.11/site-packages/nvidia/cu13/lib/libcupti.so.13", "a/b/app", ("VIRTUAL_ENV", "@/v")),
            (
                "v/lib/python3.9/site-packages/nvidia/cu13/lib/libcupti.so.13",
                "b/python3",
                ("command", "@/v/bin/python"),
            ),
            ("w/site-packages/nvidia/cu13/lib/libcupti.so.13", "w/site-packages/cupy/core.so", none),
            ("s/nvidia/cu13/lib/libcupti.so.13", "a/b/app", ("PYTHONPATH", ":@/s")),
            ("k/extras/CUPTI/lib64/libcupti.so.12", "k/bin/nvcc", ("PATH", "@/k/bin")),
            ("x/libcupti.so.12", "a/b/app", ("LD_LIBRARY_PATH", "@/y:@/x")),
            ("x/libcupti.so.12", "a/b/app", (OVERRIDE, "@/x")),
        ] {
            assert_eq!(choice(&[file], &[loaded], &[variable], 13), format!("@/{file}"));
        }
    }

    #[test]
    fn python_gets_the_copy_that_its_packages_were_built_with() {
        let files = ["v/lib/python3.11/site-packages/nvidia/cuda_cupti/lib/libcupti.so.12", "t/lib64/libcupti.so.12"];
        let variables = [("VIRTUAL_ENV", "@/v"), ("LD_LIBRARY_PATH", "@/t/lib64")];
        for (program, file) in ["usr/bin/python3.11", "a/b/app"].into_iter().zip(files) {
            assert_eq!(choice(&files, &[program, "t/lib64/libcudart.so.12"], &variables, 12), format!("@/{file}"));
        }
    }

    #[test]
    fn the_choice_suits_the_process_and_the_driver() {
        let [older, old, new] = [("12.9", 12), ("12.10", 12), ("13.0", 13)]
            .map(|(release, major)| format!("usr/local/cuda-{release}/lib64/libcupti.so.{major}"));
        let files = [&*older, &old, &new];
        assert_eq!(choice(&files, &[], &[], 13), format!("@/{new}"));
        assert_eq!(choice(&files, &[], &[], 12), format!("@/{old}"));
        assert_eq!(choice(&files, &["r/libcudart.so.12"], &[], 13), format!("@/{old}"));
        assert_eq!(choice(&files, &["torch/libcupti-1a2b.so.12"], &[], 13), "@/torch/libcupti-1a2b.so.12");
        assert_eq!(choice(&files, &["torch/libcupti.so.12"], &[(OVERRIDE, "@/mine.so")], 13), "@/mine.so");
        let excuse = choice(&[&new], &[], &[], 12);
        assert!(excuse.contains(".so.13 is too new") && excuse.contains("install nvidia-cuda-cupti-cu12`"), "{excuse}");
        let excuse = choice(&[], &[], &[], 13);
        assert!(excuse.contains("CONDA_PREFIX") && excuse.contains("install nvidia-cuda-cupti`"), "{excuse}");
    }
}
