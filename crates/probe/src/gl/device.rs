//! Names a context's device in the way that other APIs and the operating system do.

use std::fs;
use std::path::Path;

use super::driver::{Features, RENDERER, WindowSystem};
use crate::device_key;

const EGL_EXTENSIONS: usize = 0x3055;
const EGL_DEVICE: usize = 0x322c;
const EGL_DRM_FILES: [(&str, usize); 2] = [("EGL_EXT_device_drm_render_node", 0x3377), ("EGL_EXT_device_drm", 0x3233)];
const GLX_RENDERER_IDS: [(&str, usize); 2] = [("vendor", 0x8183), ("device", 0x8184)];
const DEVICE_UUID: usize = 0x9597;
const DRM: &str = "/sys/class/drm";

/// Its key and its name.
///
/// # Safety
///
/// A context of that system and display has just become current.
pub unsafe fn identify(system: &WindowSystem, display: usize, features: &Features) -> Option<[String; 2]> {
    // SAFETY: the caller's promise, and each query is made only where it is known.
    unsafe {
        let name = system.find("glGetString")?.text([RENDERER as usize])?;
        let uuid = || {
            (features.has("GL_EXT_memory_object") || features.has("GL_EXT_semaphore")).then_some(())?;
            // Mesa lists them for older GLES too, where asking is an error.
            (features.is_gl([1, 0]) || features.is_es([3, 2])).then_some(())?;
            device_key::uuid(system.find("glGetUnsignedBytei_vEXT")?.output([DEVICE_UUID, 0]))
        };
        let address = if system.is_egl { through_egl(system, display) } else { through_glx(system, features) };
        Some([address.or_else(uuid).unwrap_or_else(|| name.clone()), name])
    }
}

unsafe fn through_egl(system: &WindowSystem, display: usize) -> Option<String> {
    let has = |list: &str, wanted| list.split(' ').any(|name| name == wanted);
    // SAFETY: the display is initialised, and each query is one that its extensions list.
    let file = unsafe {
        let client = system.find("eglQueryString")?.text([0, EGL_EXTENSIONS])?;
        (has(&client, "EGL_EXT_device_query") || has(&client, "EGL_EXT_device_base")).then_some(())?;
        let device: usize = system.find("eglQueryDisplayAttribEXT")?.output([display, EGL_DEVICE]);
        let query = system.find("eglQueryDeviceStringEXT").filter(|_| device != 0)?;
        let extensions = query.text([device, EGL_EXTENSIONS])?;
        EGL_DRM_FILES
            .iter()
            .filter(|(name, _)| has(&extensions, name))
            .find_map(|&(_, file)| query.text([device, file]))?
    };
    pci_address(&Path::new(DRM).join(Path::new(&file).file_name()?))
}

/// GLX tells only the model, which will do unless the machine has two of it.
unsafe fn through_glx(system: &WindowSystem, features: &Features) -> Option<String> {
    features.version_text.contains("Mesa").then_some(())?;
    let query = system.find("glXQueryCurrentRendererIntegerMESA")?;
    // SAFETY: Mesa has this function, and each of these is one integer.
    let ids = GLX_RENDERER_IDS.map(|(file, id)| (file, format!("{:#06x}\n", unsafe { query.output::<u32, 1>([id]) })));
    let is_model = |node: &std::path::PathBuf| {
        ids.iter().all(|(file, id)| fs::read_to_string(node.join("device").join(file)).is_ok_and(|found| found == *id))
    };
    let nodes = fs::read_dir(DRM).ok()?.flatten().map(|entry| entry.path());
    let mut addresses = nodes.filter(is_model).filter_map(|node| pci_address(&node));
    addresses.next().filter(|first| addresses.all(|other| other == *first))
}

fn pci_address(node: &Path) -> Option<String> {
    let device = fs::canonicalize(node.join("device")).ok()?;
    fs::read_link(device.join("subsystem"))
        .ok()?
        .ends_with("pci")
        .then(|| Some(device.file_name()?.to_str()?.into()))?
}
