//! GLX and EGL calls. They are not made again: they say which contexts and surfaces the program had.

use std::rc::Rc;

use gpuscope_api::gl::{patterns::is_among, stem};

use super::configs::{Attributes, visual};
use super::{Binding, Sizing, Surface, Windows};
use crate::context::Context;
use crate::driver::{Api, Config};
use crate::error::{Checked, fault};
use crate::source::Recorded;

/// These bound the memory.
const MAX_CONTEXTS: usize = 1024;
const MAX_SURFACES: usize = 4096;

/// Numbers are positions of parameters.
#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    BindApi,
    ChooseVisual,
    ChooseGlxConfigs,
    ChooseEglConfigs,
    VisualOfConfig,
    ConfigAttribute,
    CreateContext { share: usize, attributes: Option<usize>, is_egl: bool },
    DestroyContext,
    CreateWindow { attributes: Option<usize> },
    CreatePbuffer,
    CreateSizedPbuffer,
    DestroySurface,
    SurfaceAttribute,
    MakeCurrent { read: usize, context: usize },
    Release,
}

impl Operation {
    pub fn of(name: &str) -> Option<Self> {
        use Operation::*;
        const ALL: &[(&str, Operation)] = &[
            ("eglBindAPI", BindApi),
            ("glXChooseVisual", ChooseVisual),
            ("glXChooseFBConfig", ChooseGlxConfigs),
            ("eglChooseConfig", ChooseEglConfigs),
            ("glXGetVisualFromFBConfig", VisualOfConfig),
            ("glXGetConfig glXGetFBConfigAttrib eglGetConfigAttrib", ConfigAttribute),
            ("glXCreateContext", CreateContext { share: 2, attributes: None, is_egl: false }),
            ("glXCreateNewContext *ContextWithConfig", CreateContext { share: 3, attributes: None, is_egl: false }),
            ("glXCreateContextAttribs", CreateContext { share: 2, attributes: Some(4), is_egl: false }),
            ("eglCreateContext", CreateContext { share: 2, attributes: Some(3), is_egl: true }),
            ("glXDestroyContext eglDestroyContext", DestroyContext),
            ("glXCreateWindow glXCreatePixmap glXCreateGLXPixmap*", CreateWindow { attributes: None }),
            ("eglCreate*WindowSurface eglCreate*PixmapSurface", CreateWindow { attributes: Some(3) }),
            ("glXCreatePbuffer eglCreatePbufferSurface", CreatePbuffer),
            ("glXCreateGLXPbuffer", CreateSizedPbuffer),
            ("glXDestroyWindow glXDestroy*Pixmap glXDestroy*Pbuffer eglDestroySurface", DestroySurface),
            ("glXQueryDrawable eglQuerySurface", SurfaceAttribute),
            ("glXMakeCurrent", MakeCurrent { read: 1, context: 2 }),
            ("glXMakeContextCurrent glXMakeCurrentRead eglMakeCurrent", MakeCurrent { read: 2, context: 3 }),
            ("eglReleaseThread", Release),
        ];
        ALL.iter().find(|(names, _)| is_among(names, stem(name))).map(|&(_, operation)| operation)
    }

    /// Without it, nothing that follows could be replayed.
    pub fn is_essential(self) -> bool {
        matches!(self, Self::CreateContext { .. })
    }
}

impl Windows {
    /// For a call that succeeded.
    pub fn emulate(&mut self, operation: Operation, thread: u32, call: &Recorded, is_made_up: bool) -> Checked<()> {
        let list = |position| Attributes::parse(&call.integers(position), operation == Operation::ChooseVisual);
        let (subject, result) = (visual(call.data(1), call.word(1)), call.result().unwrap_or(0));
        let answer = || call.integers(3).first().map(|&value| value as i32);
        match operation {
            Operation::BindApi => {
                _ = self.apis.insert(thread, if call.word(0) == 0x30a2 { Api::Gl } else { Api::Gles })
            }
            Operation::ChooseVisual => self.configs.offer(visual(call.result_value(), result), list(2).config()),
            Operation::ChooseGlxConfigs => {
                self.requested = list(2).config();
                call.integers(4).into_iter().for_each(|handle| self.configs.offer(handle, self.requested));
            }
            Operation::ChooseEglConfigs => {
                let config = list(1).config();
                call.integers(2).into_iter().for_each(|handle| self.configs.offer(handle, config));
            }
            Operation::VisualOfConfig => self.configs.set(visual(call.result_value(), result), self.config(subject)),
            Operation::ConfigAttribute => {
                answer().into_iter().for_each(|value| self.configs.learn(subject, call.word(2) as u32, value));
            }
            Operation::CreateContext { share, attributes, is_egl } => {
                let api = if is_egl { self.apis.get(&thread).copied().unwrap_or(Api::Gles) } else { Api::Gl };
                let wish = attributes.map_or(Attributes::parse(&[], false), list).context(api);
                // Desktop GL encodes only when it is asked to, but GLES would do so always.
                let config =
                    Config { is_srgb: self.config(subject).is_srgb && wish.api == Api::Gl, ..self.config(subject) };
                let share = self.context(call.word(share))?;
                if self.contexts.len() >= MAX_CONTEXTS {
                    return Err(fault!("it is over the limit of {MAX_CONTEXTS} contexts at a time"));
                }
                let egl = self.display.context(wish, config, share.as_ref().map(|share| &share.egl))?;
                self.created += 1;
                self.contexts.insert(result, Rc::new(Context::new(self.created, egl, config, share.as_deref())));
            }
            Operation::DestroyContext => _ = self.contexts.remove(&subject),
            Operation::CreateWindow { attributes } => _ = self.create(result, subject, attributes.map(list))?,
            Operation::CreatePbuffer => {
                let size = [[0x8041, 0x3057], [0x8040, 0x3056]].map(|keys| list(2).get(&keys).unwrap_or(0));
                self.create(result, subject, Some(list(2)))?.resize(size, Sizing::Followed)?;
            }
            Operation::CreateSizedPbuffer => {
                self.create(result, subject, None)?.resize([2, 3].map(|at| call.word(at) as i32), Sizing::Followed)?;
            }
            Operation::DestroySurface => _ = self.surfaces.remove(&subject),
            Operation::SurfaceAttribute => {
                let axis = [[0x801d, 0x3057], [0x801e, 0x3056]].iter().position(|keys| keys.contains(&call.word(2)));
                if let (Some(axis), Some(side), Some(surface)) = (axis, answer(), self.surface(subject)?) {
                    let mut size = surface.size();
                    size[axis] = side;
                    self.resize(&surface, size, if is_made_up { Sizing::Followed } else { Sizing::Told })?;
                }
            }
            Operation::MakeCurrent { read, context } => {
                self.bind(thread, None);
                let Some(context) = self.context(call.word(context))? else { return Ok(()) };
                let surfaces = [self.surface(subject)?, self.surface(call.word(read))?];
                surfaces.iter().flatten().for_each(|surface| surface.config.update(|own| own.or(Some(context.config))));
                self.bind(thread, Some(Binding { context, surfaces }));
                self.enter(thread)?;
            }
            Operation::Release => {
                self.bind(thread, None);
                self.apis.remove(&thread);
            }
        }
        Ok(())
    }

    /// A recording of ours does not list the configs that GLX chose, so an unknown one is as last asked for.
    fn config(&self, handle: u64) -> Config {
        let config = self.configs.known(handle).unwrap_or(self.requested);
        Config { samples: self.samples.unwrap_or(config.samples), ..config }
    }

    fn context(&self, handle: u64) -> Checked<Option<Rc<Context>>> {
        let found = || self.contexts.get(&handle).cloned().ok_or_else(|| fault!("there is no context {handle:#x}"));
        (handle != 0).then(found).transpose()
    }

    /// An X window is first seen when it is used.
    pub fn surface(&mut self, handle: u64) -> Checked<Option<Rc<Surface>>> {
        let known = self.surfaces.get(&handle).cloned();
        (handle != 0).then(|| known.map_or_else(|| self.add(handle, Surface::new(None)), Ok)).transpose()
    }

    fn create(&mut self, handle: u64, config: u64, attributes: Option<Attributes>) -> Checked<Rc<Surface>> {
        let config = self.config(config);
        let colour_space = attributes.and_then(|attributes| attributes.get(&[0x309d]));
        self.add(
            handle,
            Surface::new(Some(Config { is_srgb: config.is_srgb || colour_space == Some(0x3089), ..config })),
        )
    }

    fn add(&mut self, handle: u64, surface: Surface) -> Checked<Rc<Surface>> {
        if self.surfaces.len() >= MAX_SURFACES {
            return Err(fault!("it is over the limit of {MAX_SURFACES} surfaces at a time"));
        }
        Ok(self.surfaces.entry(handle).insert_entry(Rc::new(surface)).get().clone())
    }
}
