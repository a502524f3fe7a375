fn main() {
    // Loaders close their layers at exit, while driver threads may still call back and threads still run our destructor.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
