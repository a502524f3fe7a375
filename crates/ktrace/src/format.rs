//! The `format` file in which the kernel describes the records of one tracepoint.

/// Each record's fields are searched by name. The events of GPU drivers have a few dozen at most.
const MAX_FIELDS: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Format {
    pub system: String,
    pub name: String,
    /// What a record has in `common_type`. It depends on the order in which modules were loaded.
    pub id: u16,
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub kind: FieldKind,
    pub offset: usize,
    pub size: usize,
    pub signed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FieldKind {
    /// An integer or a pointer.
    Scalar,
    /// Elements in place. With a size of 0 they run to the end of the record.
    Array,
    /// The length of the data in the high 16 bits, and in the low ones its offset from the start of the record.
    DataLoc,
    /// The same, with the offset counted from the end of this field.
    RelLoc,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    #[error("the event's format has no name")]
    NoName,
    #[error("the format of {0} has no id from 0 to 65535")]
    NoId(String),
    #[error("the format of {event} has a field that cannot be read: {line}")]
    BadField { event: String, line: String },
}

impl Format {
    pub fn parse(system: &str, text: &str) -> Result<Self, FormatError> {
        // The print format is C, which may span lines and hold anything.
        let lines = || text.lines().map(str::trim).take_while(|line| !line.starts_with("print fmt:"));
        let value = |key| lines().find_map(|line| line.strip_prefix(key)).map(str::trim);
        let name = value("name:").filter(|name| !name.is_empty()).ok_or(FormatError::NoName)?;
        let id = value("ID:").and_then(|id| id.parse().ok()).ok_or_else(|| FormatError::NoId(name.into()))?;
        let field = |line: &str| {
            Field::parse(line).ok_or_else(|| FormatError::BadField { event: name.into(), line: line.into() })
        };
        let fields = lines().filter(|line| line.starts_with("field")).take(MAX_FIELDS).map(field);
        let fields = fields.collect::<Result<_, _>>()?;
        Ok(Self { system: system.into(), name: name.into(), id, fields })
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

impl Field {
    /// Reads a line such as `field:char comm[16]; offset:8; size:16; signed:1;`, as `header_page` has them too.
    pub fn parse(line: &str) -> Option<Self> {
        let mut parts = line.split(';').filter_map(|part| part.split_once(':')).map(|(k, v)| (k.trim(), v.trim()));
        let (_, declaration) = parts.next().filter(|(key, _)| key.starts_with("field"))?;
        let number = |wanted| parts.clone().find(|(key, _)| *key == wanted)?.1.parse::<u32>().ok();
        let (offset, size) = (number("offset")? as usize, number("size")? as usize);
        // A bound is any C expression, so the name is what stands before the first bracket.
        let is_array = declaration.ends_with(']');
        let typed_name = if is_array { declaration.split('[').next()?.trim_end() } else { declaration };
        let name = typed_name.rsplit([' ', '*', ']']).next().filter(|name| !name.is_empty())?;
        let kind = match declaration.split(' ').next()? {
            "__data_loc" => FieldKind::DataLoc,
            "__rel_loc" => FieldKind::RelLoc,
            _ if is_array || size == 0 => FieldKind::Array,
            _ => FieldKind::Scalar,
        };
        Some(Self { name: name.into(), kind, offset, size, signed: number("signed") == Some(1) })
    }
}
