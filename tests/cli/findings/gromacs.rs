//! The example of `docs/gromacs.md`.

use super::kinds;
use crate::support::{Sandbox, assert_whole, calls_of, launches, number, rows};

const TOPOLOGY: &str =
    "#include \"oplsaa.ff/forcefield.itp\"\n#include \"oplsaa.ff/spce.itp\"\n[ system ]\nwater\n[ molecules ]\n";
/// The atoms are frozen, since these kernels give wrong forces on a CPU device.
const PARAMETERS: &str = "nsteps=100\ndt=0.001\ncoulombtype=PME\nrcoulomb=0.9\nrvdw=0.9\nverlet-buffer-tolerance=-1\n\
    rlist=1.0\nfreezegrps=System\nfreezedim=Y Y Y\ndefine=-DFLEXIBLE\ncomm-mode=none\nnstenergy=50\nnstlog=50\n";

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs GROMACS; scripts/test --heavy runs it"]
fn heavy_gromacs_records_with_its_102_launches() {
    let prefix = std::env::var("GPUSCOPE_TEST_GROMACS").expect("scripts/test --heavy names the folder of GROMACS");
    // The script in `bin` knows only the folder that it was unpacked in.
    let (gmx, kernels) = (format!("{prefix}/bin.SSE2/gmx"), format!("{prefix}/share/gromacs/opencl"));
    let words = |arguments: &'static str| Vec::from_iter([gmx.as_str()].into_iter().chain(arguments.split(' ')));
    let sandbox = Sandbox::new()
        .with("POCL_EXTRA_BUILD_FLAGS", &format!("-I{kernels}/gromacs/nbnxm/opencl -I{kernels}"))
        .with("GMX_OCL_FORCE_CPU", "1")
        .with("GMX_GPU_DISABLE_COMPATIBILITY_CHECK", "1");
    sandbox.write("topol.top", TOPOLOGY);
    sandbox.write("water.mdp", PARAMETERS);
    sandbox.run(&words("solvate -cs spc216 -box 2.5 -o water.gro -p topol.top")).succeeded();
    sandbox.run(&words("grompp -f water.mdp -c water.gro -p topol.top -o water.tpr -maxwarn 2")).succeeded();
    sandbox.record(&words("mdrun -deffnm water -nb gpu -pme cpu -ntmpi 1 -ntomp 1")).succeeded();

    let report = sandbox.report();
    assert_whole(&report);
    assert_eq!((launches(&report), calls_of(&report, "clSetKernelArg")), ([102; 2], 1617));
    let [device] = rows(&report, "devices") else { panic!("{report:#}") };
    assert_eq!(number(&device["compute_ns"]) + number(&device["exposed_copy_ns"]), number(&device["busy_ns"]));
    assert_eq!(report["device_memory"][0]["end_bytes"], 0);
    // Each step waits for its forces, which shows on a slow host. Its compiles and allocations are start-up.
    assert!(kinds(&report).iter().all(|kind| ["idle_gap", "blocking_sync"].contains(kind)), "{:#}", report["findings"]);
}
