//! What build options mean to a preprocessor.

#[derive(Debug, PartialEq, Eq)]
pub enum Setting {
    /// What would follow `#define`.
    Define(String),
    /// A macro whose value has quotes or backslashes. Drivers differ in what they make of those, so it is asked for.
    AskFor(String),
    Undefine(String),
    Include(String),
}

#[derive(Debug, Default)]
pub struct BuildOptions {
    pub settings: Vec<Setting>,
    pub include_folders: Vec<String>,
    /// The options that can change the driver's own macros.
    pub for_driver: String,
    /// What follows `-cl-std=`.
    pub standard: Option<String>,
}

fn words(options: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut escaped) = (None, false);
    let separates = move |letter: char| {
        match letter {
            _ if std::mem::take(&mut escaped) => {}
            '\\' => escaped = true,
            _ if quote == Some(letter) => quote = None,
            '"' | '\'' if quote.is_none() => quote = Some(letter),
            _ => return quote.is_none() && letter.is_whitespace(),
        }
        false
    };
    options.split(separates).filter(|word| !word.is_empty())
}

impl BuildOptions {
    pub fn parse(options: &str) -> Self {
        let (mut parsed, mut words) = (Self::default(), words(options));
        let mut for_driver = Vec::new();
        while let Some(word) = words.next() {
            let Some(flag) = ["-D", "-U", "-I", "-include"].into_iter().find(|flag| word.starts_with(flag)) else {
                parsed.standard = word.strip_prefix("-cl-std=").map(str::to_uppercase).or(parsed.standard);
                // A warning about our question must not fail it.
                for_driver.extend((word != "-Werror").then(|| word.to_owned()));
                continue;
            };
            let raw = if word == flag { words.next().unwrap_or_default() } else { &word[flag.len()..] };
            let value = raw.replace(['"', '\''], "").replace("\\ ", " ");
            let (name, body) = value.split_once('=').unwrap_or((&value, "1"));
            match flag {
                "-D" if raw.contains(['"', '\'', '\\']) && !name.contains('(') => {
                    for_driver.push(format!("-D{}{raw}", if word == flag { " " } else { "" }));
                    parsed.settings.push(Setting::AskFor(name.into()));
                }
                "-D" => parsed.settings.push(Setting::Define(format!("{name} {body}"))),
                "-U" => parsed.settings.push(Setting::Undefine(value)),
                "-I" => parsed.include_folders.push(value),
                _ => parsed.settings.push(Setting::Include(value)),
            }
        }
        Self { for_driver: for_driver.join(" "), ..parsed }
    }
}
