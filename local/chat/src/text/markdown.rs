//! Markdown as it arrives. A line is given out for printing once nothing that follows could change it.

use super::{
    highlight::{self, Highlighter},
    line::Line,
    pieces::{self, Body, CodeBlock, Piece},
    wrap,
};

#[derive(Default)]
pub struct Markdown {
    source: String,
    /// Where the last piece that was given out ends, and where its outermost block starts.
    given: usize,
    given_block: usize,
    code: Option<(CodeBlock, Highlighter)>,
}

pub fn lines(text: &str, width: usize) -> Vec<Line> {
    Markdown { source: text.into(), ..Markdown::default() }.take_rest(width)
}

impl Markdown {
    pub fn push(&mut self, text: &str) {
        self.source += text;
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn take_finished(&mut self, width: usize) -> Vec<Line> {
        let whole_lines = &self.source[..self.source.rfind('\n').map_or(0, |last| last + 1)];
        let mut pieces = self.pieces_of(whole_lines);
        let is_block_open = whole_lines.lines().next_back().is_some_and(|line| !line.trim().is_empty());
        // A table's columns are as wide as its last row may make them, and a line with a bar may be its heading.
        pieces.pop_if(|last| match &last.body {
            Body::Table(_) => is_block_open,
            Body::Prose(line) => is_block_open && line.text().contains('|'),
            Body::Code { .. } | Body::Rule => false,
        });
        let is_cold =
            |piece: &Piece| matches!(&piece.body, Body::Code { block, .. } if !highlight::is_warm(&block.language));
        pieces.truncate(pieces.iter().position(is_cold).unwrap_or(pieces.len()));
        self.give(pieces, width)
    }

    pub fn take_rest(&mut self, width: usize) -> Vec<Line> {
        let pieces = self.pieces_of(&self.source);
        self.give(pieces, width)
    }

    /// What has not been given out, as it stands.
    pub fn preview(&self, width: usize) -> Vec<Line> {
        let mut lines = Vec::new();
        for piece in self.pieces_of(&self.source) {
            let follows_a_piece = self.given > 0 || !lines.is_empty();
            lines.extend(lay_out(piece, follows_a_piece, width, |_, code| Line::plain(code)));
        }
        lines
    }

    fn pieces_of(&self, source: &str) -> Vec<Piece> {
        if source.len() <= self.given {
            return Vec::new();
        }
        let mut pieces = pieces::read(source, self.given_block);
        pieces.retain(|piece| piece.end > self.given);
        pieces
    }

    fn give(&mut self, pieces: Vec<Piece>, width: usize) -> Vec<Line> {
        let mut lines = Vec::new();
        for piece in pieces {
            let follows_a_piece = self.given > 0;
            self.given = piece.end;
            self.given_block = piece.outermost;
            lines.extend(lay_out(piece, follows_a_piece, width, |block, code| self.highlight(block, code)));
        }
        lines
    }

    fn highlight(&mut self, block: CodeBlock, code: &str) -> Line {
        self.code.take_if(|(current, _)| *current != block);
        let (_, highlighter) = self.code.get_or_insert_with(|| (block.clone(), Highlighter::new(&block.language)));
        highlighter.line(code)
    }
}

/// A line of code may be longer than `width`. The terminal wraps it, so that it is copied as one line.
fn lay_out(
    piece: Piece,
    follows_a_piece: bool,
    width: usize,
    colour: impl FnOnce(CodeBlock, &str) -> Line,
) -> Vec<Line> {
    let [first, others] = piece.margins;
    let room = width.saturating_sub(first.width());
    let rows = match piece.body {
        Body::Prose(line) => wrap::at_words(&line, room),
        Body::Code { block, text } => vec![Line::spaces(2).then(colour(block, &text))],
        Body::Table(table) => table.lines(room),
        Body::Rule => vec![Line::dim(&"─".repeat(room.min(40)))],
    };
    let gap = (piece.is_after_a_gap && follows_a_piece).then(Line::default);
    let margins = [first].into_iter().chain(std::iter::repeat(others));
    gap.into_iter().chain(margins.zip(rows).map(|(margin, row)| margin.then(row))).collect()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

    use super::*;

    const BLOCKS: [&str; 12] = [
        "# A heading\n",
        "Some **bold** and `code`,\nand a [link](https://example.com/a) in a line that is long enough to wrap.\n",
        "- one\n- two\n  - nested\n\n- apart\n",
        "1. first\n   ```sh\n   echo a\n\n   echo b\n   ```\n2. second\n",
        "```rust\nfn main() {\n\n    let text = \"a\";\n}\n```\n",
        "| a | b |\n|---|--:|\n| 你好 | 1 |\n| a longer cell | 22 |\n",
        "> quoted\n> twice\n",
        "***\n",
        "    indented\n    code\n",
        "<div>\nhtml\n</div>\n",
        "a | b\n",
        "CRLF\r\nends\r\n",
    ];

    fn streamed(text: &str, random: &mut StdRng) -> Vec<Line> {
        let mut markdown = Markdown::default();
        let mut lines = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let (part, later) = rest.split_at(rest.ceil_char_boundary(random.random_range(1..30)));
            markdown.push(part);
            lines.extend(markdown.take_finished(40));
            markdown.preview(40);
            rest = later;
        }
        lines.extend(markdown.take_rest(40));
        lines
    }

    #[test]
    fn a_reply_looks_the_same_however_it_is_cut_into_deltas() {
        for seed in 0..150 {
            let random = &mut StdRng::seed_from_u64(seed);
            let text = Vec::from_iter((0..5).map(|_| *BLOCKS.choose(random).unwrap())).join("\n");
            assert_eq!(streamed(&text, random), lines(&text, 40), "seed {seed}:\n{text}");
        }
    }

    #[test]
    fn no_word_is_lost_among_stray_marks() {
        let marks =
            ["`", "```", "**", "_", "\n", "\n", "\n\n", "- ", "> ", "# ", "[", "]", "](", ")", "<", ">", "    ", "---"];
        for seed in 0..2_000 {
            let random = &mut StdRng::seed_from_u64(seed);
            let word =
                |number| format!("{}{} w{number}w ", marks.choose(random).unwrap(), marks.choose(random).unwrap());
            let text: String = (0..12).map(word).collect();
            let joined = |lines: Vec<Line>| lines.iter().map(Line::text).collect::<String>();
            let (whole, in_parts) = (joined(lines(&text, 40)), joined(streamed(&text, random)));
            for word in (0..12).map(|number| format!("w{number}w")) {
                assert!(in_parts.contains(&word) || !whole.contains(&word), "seed {seed}, {word} of {text:?}");
            }
        }
    }

    #[test]
    fn what_is_code_without_its_backticks_stays_as_it_was_written() {
        let shown = |text| Vec::from_iter(lines(text, 80).iter().map(Line::text)).join("\n");
        for text in [
            "2*3*4 and 2**3**4",
            "f(*args, **kwargs), rm src/*.o",
            "pkg/__init__.py",
            "file_*_test_*.py",
            "foo(*a, *b), **/*.ts and **/*.js",
            "ignore *.py, *.rs and test_*",
            r"\\srv\share",
            r"C:\Users\_x",
            r"\d+\.\d+",
        ] {
            assert_eq!(shown(text), text);
        }
        assert_eq!(
            shown(r"*a* (**b**) _c_ snake\_case **注意：**中文 `**中**`"),
            "a (b) c snake_case 注意：中文 **中**"
        );
        assert_eq!(shown("请看**`foo()`**函数\n**Note:**text"), "请看foo()函数\nNote:text");
        let table = "| a | b |\n|---|---|\n| `ps | wc` | **never** |\n| 1 | 2 | 3 |\n";
        assert_eq!(Vec::from_iter(shown(table).lines().skip(2)), ["ps | wc │ never", "1       │ 2 | 3"]);
    }

    #[test]
    fn a_table_wraps_its_cells_and_becomes_a_list_where_it_cannot() {
        let table = "| Name | What it does |\n|---|---|\n| `grep` | Searches the files of a workspace |\n";
        let shown = |width| Vec::from_iter(lines(table, width).iter().map(Line::text));
        assert_eq!(
            shown(28),
            [
                "Name │ What it does",
                "─────┼──────────────────────",
                "grep │ Searches the files of",
                "     │ a workspace"
            ]
        );
        assert_eq!(shown(16), ["• Name: grep", "  What it does:", "  Searches the", "  files of a", "  workspace"]);
    }
}
