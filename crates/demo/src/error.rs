/// What follows a semicolon is the fix, which `doctor` shows apart.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} cannot be loaded ({reason}); on Debian or Ubuntu, run: sudo apt install {}", .api.name, .api.packages)]
    NoLibrary { api: &'static Api, reason: String },
    #[error(
        "no {} device was found{}; install your GPU's driver, or one for the CPU: sudo apt install {}",
        .0.name, .0.caveat, .0.packages
    )]
    NoDevice(&'static Api),
    #[error("{0} failed with status {1}")]
    Call(&'static str, i32),
    #[error("the driver cannot build the shaders")]
    Shader,
    #[error("the device computed a wrong result")]
    WrongResult,
}

#[derive(Debug)]
pub struct Api {
    pub name: &'static str,
    /// The names that its library may have.
    pub files: &'static [&'static str],
    /// Debian's, with which it works without a GPU.
    pub packages: &'static str,
    /// Why those may give no device, in brackets after a blank.
    pub caveat: &'static str,
}

/// Or the last failure, which is `failure` if there was no attempt.
pub fn first_success<T>(attempts: impl Iterator<Item = Result<T, Error>>, mut failure: Error) -> Result<T, Error> {
    for attempt in attempts {
        match attempt {
            Ok(found) => return Ok(found),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}
