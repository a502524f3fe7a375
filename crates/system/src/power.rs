//! Whether a device sleeps, or could. Reading these files never wakes one.

use std::time::Duration;

use crate::Device;

/// NVIDIA's driver has a timer of its own, which it does not show.
const NVIDIA_DELAY: Duration = Duration::from_secs(15);
const UNKNOWN_DELAY: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PowerState {
    Active,
    Asleep,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Power {
    pub state: PowerState,
    /// How long it must be left alone to fall asleep. `None` if it would stay awake anyway.
    pub sleeps_after: Option<Duration>,
}

impl Device {
    pub fn power(&self) -> Power {
        let Some(files) = self.folder.as_ref().map(|folder| folder.join("power")) else {
            return Power { state: PowerState::Active, sleeps_after: None };
        };
        let status = files.join("runtime_status");
        let state = match status.text().as_deref() {
            Some("suspended" | "suspending") => PowerState::Asleep,
            Some("active" | "resuming" | "unsupported") => PowerState::Active,
            // Without runtime power management nothing sleeps.
            None if !status.exists() => PowerState::Active,
            _ => PowerState::Unknown,
        };
        let is_held = || files.join("runtime_usage").number::<u32>() > Some(0) && self.driver != "nvidia";
        let may_sleep =
            files.join("control").text().as_deref() == Some("auto") && !is_held() && !self.drives_a_screen();
        let sleeps_after = match may_sleep.then(|| files.join("autosuspend_delay_ms").number::<i64>()) {
            Some(Some(ms)) => ms.try_into().ok().map(Duration::from_millis),
            Some(None) => Some(if self.driver == "nvidia" { NVIDIA_DELAY } else { UNKNOWN_DELAY }),
            None => None,
        };
        Power { state, sleeps_after }
    }

    fn drives_a_screen(&self) -> bool {
        let connectors = self.card.iter().flat_map(|card| card.children());
        connectors.filter(|child| child.name().starts_with("card")).any(|connector| {
            connector.join("enabled").text().as_deref() == Some("enabled")
                && connector.join("dpms").text().as_deref() != Some("Off")
        })
    }
}
