//! What a ring's name tells: its driver, and how the hardware serves it.

use std::rc::Rc;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Order {
    /// One job after the other, in the order in which they were handed over.
    Fifo,
    /// One job at a time, in an order that the firmware chooses and may interrupt.
    OneEngine,
    /// Each context is in order, and nothing is known about how contexts share the hardware.
    #[default]
    PerContext,
}

#[derive(Debug, Clone, Default)]
pub struct Ring {
    pub name: Rc<str>,
    pub driver: Option<&'static str>,
    pub order: Order,
}

const AMDGPU: &[&str] = &["gfx", "comp_", "sdma", "page", "uvd", "vce", "vcn", "jpeg", "vpe"];

impl Ring {
    pub fn new(name: &str, driver: &'static str, order: Order) -> Self {
        Self { name: name.into(), driver: Some(driver), order }
    }

    /// From the name that a driver gave its DRM scheduler.
    pub fn of_scheduler(name: &str) -> Self {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
        match stem {
            // These have a scheduler for each queue of each client, and the number in the name is only that queue's.
            "rcs" => Self::new(stem, "xe", Order::OneEngine),
            "bcs" | "ccs" | "vcs" | "vecs" | "gsccs" => Self::new(stem, "xe", Order::PerContext),
            "panthor-queue" | "panthor-vm-bind" => Self::new(stem, "panthor", Order::PerContext),
            "nouveau_sched" => Self::new(name, "nouveau", Order::PerContext),
            "pvr-queue" => Self::new(name, "powervr", Order::PerContext),
            // Its job slots run side by side under one name.
            "pan_js" => Self::new(name, "panfrost", Order::PerContext),
            "ring" => Self::new(name, "msm", Order::Fifo),
            "gp" | "pp" => Self::new(name, "lima", Order::Fifo),
            _ if name.starts_with("v3d_") => Self::new(name, "v3d", Order::Fifo),
            _ if AMDGPU.iter().any(|prefix| name.starts_with(prefix)) => Self::new(name, "amdgpu", Order::Fifo),
            // It names each core's ring after the core, as in `38000000.gpu`.
            _ if name.ends_with(".gpu") => Self::new(name, "etnaviv", Order::Fifo),
            _ => Self { name: name.into(), driver: None, order: Order::PerContext },
        }
    }
}
