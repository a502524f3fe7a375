//! Rewrites SPIR-V, of OpenCL and of Vulkan.

use gpuscope_instrument::{Options, Refusal, Rewritten, spirv};
use gpuscope_ring::instrument::{Build, Code, Shader, Unit};

use super::includes::named_source;

/// For the texts that a module names and does not hold.
const MOST_NAMED_BYTES: usize = 32 << 20;

fn rewrite(unit: &Unit, options: &Options) -> Result<Rewritten<spirv::Code>, Refusal> {
    let Code::Spirv { module, constants } = &unit.code else { return Err(Refusal::new("its code is not known")) };
    let value = |bytes: &[u8]| bytes.iter().take(8).rfold(0, |value, &byte| value << 8 | u64::from(byte));
    let constants = Vec::from_iter(constants.iter().map(|(id, bytes)| (*id, value(bytes))));
    let (mut rewritten, mut bytes) = (spirv::rewrite(module, &constants, options)?, 0);
    for file in rewritten.files.iter_mut().filter(|file| file.text.is_none()) {
        file.text = named_source(unit, &file.name);
        bytes += file.text.as_ref().map_or(0, String::len);
        if bytes > MOST_NAMED_BYTES {
            break;
        }
    }
    Ok(rewritten)
}

/// `unit` is the build's only one.
pub fn rewrite_program(build: &Build, unit: &Unit, options: &Options) -> Result<Rewritten<Build>, Refusal> {
    let Rewritten { code, files, kernels, refused } = rewrite(unit, options)?;
    let mut twin = build.clone();
    if let Code::Spirv { module, .. } = &mut twin.units[0].code {
        *module = code.bytes();
    }
    Ok(Rewritten { code: twin, files, kernels, refused })
}

/// It has one kernel, which gets the name `kernel`.
pub fn rewrite_shader(unit: &Unit, entry: &str, kernel: &str, options: Options) -> Result<Rewritten<Shader>, Refusal> {
    let wanted = |name: &str| name == entry;
    let Rewritten { code, files, mut kernels, refused } = rewrite(unit, &Options { wanted: &wanted, ..options })?;
    let [low, high] = code.address_at.ok_or(Refusal::new("its SPIR-V is no shader"))?;
    kernels.iter_mut().for_each(|only| only.name = kernel.into());
    let code = Shader { module: code.bytes(), address_at: (low as u64, high as u64), group_size: code.group_size };
    Ok(Rewritten { code, files, kernels, refused })
}
