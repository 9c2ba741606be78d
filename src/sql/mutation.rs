//! Seeded damage to SQL, for the fuzz tests of its readers. ROWSYNC_TEST_MUTANTS sets how many texts each gets.

const SPLINTERS: [&str; 32] = [
    "(", ")", "[", "]", ",", ".", ";", ":", "::", "'", "\"", "`", "\\", "$", "$$", "*", "-", "--", "/*", "*/", "/*!",
    "#", "@", "\n", "é", "0", "()", " as ", " not ", " select ", " on ", "\0",
];

pub fn mutants<'a>(seeds: &'a [&str]) -> impl Iterator<Item = String> + 'a {
    let count = std::env::var("ROWSYNC_TEST_MUTANTS").map_or(500, |count| count.parse().expect("a number"));
    (0..count).map(move |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let words = |random: &mut fastrand::Rng| -> Vec<&str> {
            seeds[random.usize(..seeds.len())].split_inclusive(|c: char| !c.is_alphanumeric()).collect()
        };
        let (mut text, donor) = (words(&mut random), words(&mut random));
        for _ in 0..random.usize(1..5) {
            let start = random.usize(..=text.len());
            let end = text.len().min(start + random.usize(..4));
            match random.u8(..8) {
                0 => text.truncate(start),
                1..=3 => drop(text.drain(start..end)),
                4 | 5 => text.insert(start, SPLINTERS[random.usize(..SPLINTERS.len())]),
                _ => drop(text.splice(start..end, donor[random.usize(..donor.len())..].iter().copied().take(3))),
            }
        }
        text.concat()
    })
}
