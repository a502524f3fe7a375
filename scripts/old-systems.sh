# shellcheck shell=bash
# Runs the programs of `cargo xtask dist` on the real glibc 2.17, as on an old board. Source needs.sh first.

old_root() { echo "$(target_folder)/cross/old-$1/$1-conda-linux-gnu/sysroot"; }

need_old_systems() {
    local system processor folder
    [[ $(uname -m) == x86_64 ]] || die "this compares with an x86-64 machine, and must run on one"
    need_packages qemu-user-static
    for system in x86_64:linux-64 aarch64:linux-aarch64; do
        processor=${system%:*} folder=$(target_folder)/cross/old-${system%:*}
        need_conda "$folder" --platform "${system#*:}" "sysroot_${system#*:}=2.17" libgcc ||
            die "glibc 2.17 comes from conda-forge, which takes micromamba; see https://mamba.readthedocs.io"
        cp --update "$folder/lib/libgcc_s.so.1" "$(old_root "$processor")/lib64"
    done
    # qemu looks for every file in this root first. A board keeps time by this counter, so the probe will read it.
    folder=$(old_root aarch64)/sys/devices/system/clocksource/clocksource0
    mkdir -p "$folder" && echo arch_sys_counter >"$folder/current_clocksource"

    # Each goes before a program. The kernel is not asked to start qemu by itself, which would take root.
    folder=$(old_root x86_64)/lib64
    # shellcheck disable=SC2034
    on_x86_64=("$folder/ld-linux-x86-64.so.2" --inhibit-cache --library-path "$folder")
    # shellcheck disable=SC2034
    on_aarch64=(qemu-aarch64-static -cpu cortex-a53 -L "$(old_root aarch64)")
}

# Takes a processor, then the compiler's arguments. `cargo xtask dist` has fetched the compiler.
old_cc() { "$(target_folder)/cross/$1/cc" -O1 -Wall -Werror "${@:2}"; }

# Takes a processor and a folder.
unpack_archive() {
    mkdir -p "$2" && tar -xzf "$(target_folder)"/dist/gpuscope-*-"$1"-linux.tar.gz -C "$2" --strip-components=1
}
