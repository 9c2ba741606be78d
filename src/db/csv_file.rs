//! A CSV file, row by row. The parser takes anything, so this refuses what could be misread.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    ops::Range,
    path::Path,
};

use csv_core::ReadFieldResult;
use encoding_rs::{Encoding, UTF_8};
use itertools::Itertools;

use crate::{
    error::{Error, ErrorKind, Result, bail},
    schema::Profile,
    spec::SourceSpec,
};

const MAX_ROW_BYTES: usize = 64 << 20;
const MAX_COLUMNS: usize = 1000;

#[derive(Default)]
pub struct Record {
    /// Where it starts.
    pub line: u64,
    text: String,
    /// `None` for an empty cell without quotes.
    cells: Vec<Option<Range<usize>>>,
}

impl Record {
    pub fn cell(&self, at: usize) -> Option<&str> {
        Some(&self.text[self.cells[at].clone()?])
    }

    /// The bytes of its values.
    pub fn len(&self) -> usize {
        self.text.len()
    }

    fn is_blank_at(&self, at: usize) -> bool {
        self.cell(at).is_none_or(|text| text.trim().is_empty())
    }
}

struct Lines {
    current: u64,
    follows_return: bool,
}

impl Lines {
    /// A line ends with CR, LF or both.
    fn pass(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.current += u64::from(byte == b'\r' || byte == b'\n' && !self.follows_return);
            self.follows_return = byte == b'\r';
        }
    }
}

pub struct CsvFile {
    pub name: String,
    input: BufReader<Box<dyn Read>>,
    parser: csv_core::Reader,
    delimiter: u8,
    /// Its decoder turns what it cannot read into U+FFFD.
    is_transcoded: bool,
    /// The cell at hand as it stands in the file, and without its quoting.
    raw: Vec<u8>,
    value: Vec<u8>,
    lines: Lines,
    /// For each cell of a row. An empty one heads no column.
    headings: Vec<String>,
    /// The positions of the cells that are columns.
    columns: Vec<usize>,
    peeked: Option<Record>,
    /// It is no pipe, and so can be read again.
    pub is_regular: bool,
    /// For each column, over the rows that have been read.
    pub profiles: Vec<Profile>,
    /// Its last cell could have gone on.
    pub ends_mid_line: bool,
}

fn delimiter(spec: &SourceSpec) -> Result<u8> {
    match spec.delimiter.as_ref().map_or(",", |text| &text.0).as_bytes() {
        b"\\t" | b"tab" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => bail!("delimiter", "`delimiter` is one ASCII character, such as \";\" or \"\\t\""),
    }
}

impl CsvFile {
    /// Reads as far as the first row. Without a `path`, it reads standard input.
    pub fn open(name: &str, path: Option<&Path>, spec: &SourceSpec) -> Result<Self> {
        let label = spec.encoding.as_ref().map_or("utf-8", |label| &label.0);
        let Some(encoding) = Encoding::for_label_no_replacement(label.as_bytes()) else {
            bail!("encoding", "unknown encoding `{label}`"; "use a name such as utf-8, utf-16le, gbk, shift_jis or windows-1252")
        };
        let file = path.map(File::open).transpose();
        let file = file.map_err(|cause| Error::invalid(format!("cannot read {name}: {cause}")).at("file"))?;
        let is_regular = file.as_ref().is_some_and(|file| file.metadata().is_ok_and(|facts| facts.is_file()));
        let bytes: Box<dyn Read> = match file {
            Some(file) if name.to_lowercase().ends_with(".gz") => Box::new(flate2::read::MultiGzDecoder::new(file)),
            Some(file) => Box::new(file),
            None => Box::new(std::io::stdin()),
        };
        let transcoded = Some(encoding).filter(|encoding| *encoding != UTF_8);
        let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
        decoder.encoding(transcoded).bom_override(true).utf8_passthru(transcoded.is_none()).strip_bom(true);
        let delimiter = delimiter(spec)?;
        let mut csv = Self {
            name: name.to_owned(),
            input: BufReader::with_capacity(64 << 10, Box::new(decoder.build(bytes))),
            parser: csv_core::ReaderBuilder::new().delimiter(delimiter).build(),
            delimiter,
            is_transcoded: transcoded.is_some(),
            raw: Vec::new(),
            value: vec![0; 4096],
            lines: Lines { current: 1, follows_return: false },
            headings: Vec::new(),
            columns: Vec::new(),
            peeked: None,
            is_regular,
            profiles: Vec::new(),
            ends_mid_line: false,
        };
        csv.read_head(spec).map_err(|error| Error { kind: ErrorKind::Invalid, ..error }.at("file"))?;
        Ok(csv)
    }

    pub fn column_names(&self) -> Vec<String> {
        self.columns.iter().map(|&at| self.headings[at].clone()).collect()
    }

    fn refusal(&self, line: u64, cause: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Refused, format!("{}, line {line}: {cause}", self.name))
    }

    fn read_head(&mut self, spec: &SourceSpec) -> Result<()> {
        while self.lines.current <= spec.skip_rows.unwrap_or(0) {
            let bytes = self.input.fill_buf().map_err(|cause| cause.to_string());
            let next =
                bytes.map(|bytes| bytes.first().copied()).map_err(|cause| self.refusal(self.lines.current, cause))?;
            let Some(byte) = next else { break };
            self.lines.pass(&[byte]);
            self.input.consume(1);
        }
        let mut first = Record::default();
        if !self.read_filled(&mut first)? {
            return Err(Error::invalid(format!("{} has no rows, and not even a header", self.name)));
        }
        let (line, has_header, width) = (first.line, spec.header != Some(false), first.cells.len());
        if let Some(other) = [';', '\t', '|', ','].into_iter().find(|other| width == 1 && first.text.contains(*other))
            && (spec.delimiter.is_none() || has_header)
        {
            let error = self.refusal(line, format!("it is one cell, with {other:?} in it"));
            let other = other.escape_default();
            return Err(error
                .help(format!("set `delimiter: \"{other}\"`, or `skip_rows` if this line stands above the header")));
        }
        let heading = |at| match has_header {
            true => first.cell(at).unwrap_or_default().trim().to_owned(),
            false => format!("column_{}", at + 1),
        };
        self.headings = (0..width).map(heading).collect();
        self.columns = self.headings.iter().positions(|heading| !heading.is_empty()).collect();
        self.profiles = vec![Profile::default(); self.columns.len()];
        if let Some(twice) = self.column_names().iter().duplicates_by(|name| name.to_lowercase()).next() {
            let error = self.refusal(line, format!("two columns are named `{twice}`"));
            return Err(error.help("rename one, or set `header: false` if this is a row of data"));
        }
        if has_header && !self.read_filled(&mut first)? {
            return Ok(());
        }
        self.keep_columns(&mut first).map_err(|error| {
            error.help(format!(
                "if line {line} is a title above the header, set `skip_rows` to the number of lines before the header"
            ))
        })?;
        self.peeked = Some(first);
        Ok(())
    }

    /// The next row, with a cell for each column. Returns false at the end.
    pub fn read(&mut self, record: &mut Record) -> Result<bool> {
        if let Some(peeked) = self.peeked.take() {
            *record = peeked;
        } else if self.read_filled(record)? {
            self.keep_columns(record)?;
        } else {
            return Ok(false);
        }
        self.profiles.iter_mut().enumerate().for_each(|(at, profile)| profile.add(record.cell(at)));
        Ok(true)
    }

    /// Reads it to the end, for the number of its rows and the profiles of its columns.
    pub fn survey(mut self) -> Result<(u64, Vec<Profile>)> {
        let (mut record, mut rows) = (Record::default(), 0);
        while self.read(&mut record)? {
            rows += 1;
        }
        Ok((rows, self.profiles))
    }

    fn keep_columns(&self, record: &mut Record) -> Result<()> {
        let (width, expected) = (record.cells.len(), self.headings.len());
        if width != expected {
            let error = self.refusal(record.line, format!("it has {width} cells, and the first row has {expected}"));
            return Err(error.help("the file may be cut off, or a cell with the delimiter in it may lack its quotes"));
        }
        if self.columns.len() < width {
            if let Some(at) = (0..width).find(|&at| self.headings[at].is_empty() && !record.is_blank_at(at)) {
                return Err(
                    self.refusal(record.line, format!("cell {} has a value, and the header gives it no name", at + 1))
                );
            }
            record.cells = self.columns.iter().map(|&at| record.cells[at].clone()).collect();
        }
        Ok(())
    }

    /// Passes over rows that have nothing but delimiters and spaces.
    fn read_filled(&mut self, record: &mut Record) -> Result<bool> {
        loop {
            record.text.clear();
            record.cells.clear();
            let mut has_quotes = false;
            loop {
                let Some((length, is_last)) = self.read_cell(record)? else { return Ok(false) };
                has_quotes |= self.add_cell(length, record)?;
                if is_last {
                    break;
                }
            }
            if has_quotes || !record.text.trim().is_empty() {
                return Ok(true);
            }
        }
    }

    /// Fills `raw` and `value`. Gives the length of the value, and whether it ends its row.
    fn read_cell(&mut self, record: &mut Record) -> Result<Option<(usize, bool)>> {
        self.raw.clear();
        let mut length = 0;
        loop {
            let input = match self.input.fill_buf() {
                Ok(input) => input,
                Err(cause) => return Err(self.refusal(self.lines.current, format!("it cannot be read: {cause}"))),
            };
            let (outcome, read, written) = self.parser.read_field(input, &mut self.value[length..]);
            let is_at_end = input.is_empty();
            let mut bytes = &input[..read];
            if self.raw.is_empty() && record.cells.is_empty() {
                let blank;
                (blank, bytes) = bytes.split_at(bytes.iter().take_while(|byte| b"\r\n".contains(byte)).count());
                self.lines.pass(blank);
                record.line = self.lines.current;
            }
            self.lines.pass(bytes);
            self.raw.extend_from_slice(bytes);
            self.input.consume(read);
            length += written;
            match outcome {
                _ if length + record.text.len() > MAX_ROW_BYTES || record.cells.len() >= MAX_COLUMNS => {
                    let cause = format!("a row has more than {} MiB or {MAX_COLUMNS} cells", MAX_ROW_BYTES >> 20);
                    return Err(self.refusal(record.line, cause).help("a quote on this line may not be closed"));
                }
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::OutputFull => self.value.resize(self.value.len() * 2, 0),
                ReadFieldResult::End => return Ok(None),
                ReadFieldResult::Field { record_end } => {
                    // All but the file's last cell end with a delimiter or a line break.
                    self.raw.pop_if(|_| !is_at_end);
                    self.ends_mid_line = is_at_end;
                    return Ok(Some((length, record_end)));
                }
            }
        }
    }

    /// Returns whether the cell has quotes.
    fn add_cell(&self, length: usize, record: &mut Record) -> Result<bool> {
        let (value, is_quoted) = (&self.value[..length], self.raw.starts_with(b"\""));
        let inner_quotes = || value.iter().filter(|byte| **byte == b'"').count();
        if is_quoted && !(self.raw.ends_with(b"\"") && self.raw.len() == length + inner_quotes() + 2) {
            let error = self.refusal(record.line, "a quote is not closed, or text follows it");
            let delimiter = char::from(self.delimiter);
            return Err(error.help(format!("the file may be cut off, or its `delimiter` may not be {delimiter:?}. A quote inside a cell is written twice")));
        }
        let is_readable =
            |text: &&str| !(text.contains('\0') || self.is_transcoded && text.contains(char::REPLACEMENT_CHARACTER));
        let Some(text) = str::from_utf8(value).ok().filter(is_readable) else {
            let error = self.refusal(
                record.line,
                format!("it is not text in {}", if self.is_transcoded { "this encoding" } else { "UTF-8" }),
            );
            return Err(error.help("set `encoding` to the file's, such as windows-1252, gbk or utf-16le"));
        };
        let start = record.text.len();
        record.text.push_str(text);
        record.cells.push((is_quoted || length > 0).then_some(start..start + length));
        Ok(is_quoted)
    }
}
