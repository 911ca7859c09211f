/// The fine for a book that is some days late.
pub fn fine(days: u32) -> u32 {
    (days * 2).min(50)
}

pub fn notice(days: u32) -> String {
    "You owe ".to_owned() + itoa::Buffer::new().format(fine(days))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_costs_two() {
        assert_eq!(notice(3), "You owe 6");
    }

    #[test]
    fn the_cap() {
        assert_eq!(fine(100), 50);
    }
}
