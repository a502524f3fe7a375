//! Spells a device's key, which must be the same through every API.

/// As Linux names it.
pub fn pci([domain, bus, slot, function]: [u32; 4]) -> String {
    format!("{domain:04x}:{bus:02x}:{slot:02x}.{function:x}")
}

/// `None` for all zeros, which is a driver's way of having none.
pub fn uuid(bytes: [u8; 16]) -> Option<String> {
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    (bytes != [0; 16]).then(|| [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_have_their_usual_forms() {
        assert_eq!(pci([0, 0xc1, 2, 1]), "0000:c1:02.1");
        let counting = std::array::from_fn(|index| index as u8);
        assert_eq!([uuid(counting), uuid([0; 16])], [Some("00010203-0405-0607-0809-0a0b0c0d0e0f".into()), None]);
    }
}
