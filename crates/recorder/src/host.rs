//! Where the recorder runs: its machine, and its place in a parallel job.

use std::env;

use gpuscope_trace::Host;

/// Launchers come before Slurm: under `mpirun` in a batch script, Slurm's number is that of the node's daemon.
const RANK_VARIABLES: &[&str] =
    &["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "PALS_RANKID", "SLURM_PROCID"];
const JOB_VARIABLES: &[&str] = &["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"];

pub fn describe() -> Host {
    let names = rustix::system::uname();
    let text = |name: &std::ffi::CStr| name.to_string_lossy().into_owned();
    Host {
        id: 0,
        name: text(names.nodename()),
        boot_id: std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok().map(|id| id.trim().into()),
        kernel: Some(text(names.release())),
        architecture: Some(text(names.machine())),
    }
}

pub fn rank() -> Option<u32> {
    // torchrun's name is too common to be trusted alone. One MPI or Slurm task may start it for several ranks.
    let torchrun = env::var_os("TORCHELASTIC_RUN_ID").map(|_| &"RANK");
    torchrun.into_iter().chain(RANK_VARIABLES).find_map(|name| env::var(name).ok()?.parse().ok())
}

pub fn job() -> Option<String> {
    JOB_VARIABLES.iter().find_map(|name| env::var(name).ok())
}
