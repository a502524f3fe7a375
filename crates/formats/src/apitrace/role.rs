//! What apitrace takes a function for, by its name. Its frames and call sets go by this, not by our classes.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Role {
    pub draws: bool,
    pub changes_target: bool,
    pub ends_frame: bool,
}

const FRAME_ENDS: [&str; 10] = [
    "CGLFlushDrawable",
    "eglSwapBuffers",
    "eglSwapBuffersWithDamageEXT",
    "eglSwapBuffersWithDamageKHR",
    "glFrameTerminatorGREMEDY",
    "glXSwapBuffers",
    "glXSwapBuffersMscOML",
    "wglSwapBuffers",
    "wglSwapLayerBuffers",
    "wglSwapMultipleBuffers",
];

impl Role {
    pub fn of(name: &str) -> Self {
        if let Some((interface, method)) = name.split_once("::") {
            return Self::of_direct3d(interface, method);
        }
        let own = name.strip_prefix("gl").unwrap_or_default();
        let without_vendor = own.trim_end_matches(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit());
        let is_rectangle = |types: &str| matches!(types.trim_end_matches('v'), "d" | "f" | "i" | "s");
        let draws_arrays = own.split_once("Draw").is_some_and(|(_, what)| {
            let what = what.trim_start_matches("Range").trim_start_matches("Mesh");
            let rest = what.strip_prefix("Arrays").or(what.strip_prefix("Elements"));
            rest.is_some_and(|rest| !rest.contains(|c: char| c.is_ascii_digit()))
        });
        let others = ["CallList", "CallLists", "Clear", "End", "DrawPixels", "BlitFramebuffer", "EvalMesh"];
        Self {
            draws: draws_arrays
                || others.contains(&without_vendor)
                || own.starts_with("DrawTransformFeedback")
                || without_vendor.strip_prefix("Rect").is_some_and(is_rectangle),
            changes_target: without_vendor == "BindFramebuffer",
            ends_frame: FRAME_ENDS.contains(&name),
        }
    }

    fn of_direct3d(interface: &str, method: &str) -> Self {
        let is_device = ["IDirect3DDevice", "ID3D10Device", "ID3D11DeviceContext"].map(|s| interface.starts_with(s));
        Self {
            draws: is_device.contains(&true) && (method.starts_with("Draw") || method == "ExecuteCommandList")
                || is_device[0] && method == "Clear",
            changes_target: method == "SetRenderTarget" || method.starts_with("OMSetRenderTargets"),
            ends_frame: method.starts_with("Present") && (is_device[0] || interface.contains("SwapChain")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn like_names_get_their_own_roles() {
        let draws = "glEnd glClear glRectfv glRectiEXT glEvalMesh2 glCallLists glDrawRangeElementsBaseVertex \
            glMultiModeDrawArraysIBM glBlitFramebufferEXT glDrawTransformFeedbackStream IDirect3DDevice9::DrawPrimitive";
        let others = "glEndList glClearColor glClearBufferfv glRectxOES glDrawBuffers glDrawElementArrayATI glBegin";
        draws.split(' ').for_each(|name| assert!(Role::of(name).draws, "{name}"));
        others.split(' ').for_each(|name| assert_eq!(Role::of(name), Role::default(), "{name}"));
        assert!(Role::of("glBindFramebufferEXT").changes_target && Role::of("IDXGISwapChain1::Present1").ends_frame);
    }
}
