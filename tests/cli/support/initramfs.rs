//! Packs the files of a guest: busybox, the driver, and programs of the host with their libraries.

use std::path::Path;
use std::process::Command;

use super::{GPUSCOPE, source};

/// `modules` and `client` are made by `scripts/rig`. The archive is put in `folder`, as `initramfs`.
pub fn pack(folder: &Path, modules: &Path, client: &Path) {
    let script = r#"
        mkdir -p root/bin root/usr/bin && cd root
        cp -r "$1" rig && mv rig/init . && cp -r "$2" modules
        cp "$(command -v busybox)" bin
        cp "$3" "$(command -v setpriv)" "$(command -v setcap)" "$(command -v perf)" "$(command -v trace-cmd)" usr/bin
        strip -o usr/bin/gpuscope "$4"
        ldd usr/bin/* | grep -oP '\s\K/\S+' | sort -u | xargs cp --dereference --parents -t .
        chmod -R a+rX .
        find . | cpio --create --format=newc --owner=0:0 --quiet >../initramfs
        rm -r ../root"#;
    let mut bash = Command::new("bash");
    bash.args(["-e", "-o", "pipefail", "-c", script, "pack"]).current_dir(folder);
    bash.args([&source("rig/guest"), modules, client, Path::new(GPUSCOPE)]);
    bash.env("PATH", format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap()));
    assert!(bash.status().unwrap().success(), "the guest's files cannot be packed; scripts/rig installs them");
}
