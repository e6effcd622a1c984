//! Draws ratios to llc as bars, in SVG.

use std::fmt::Write;

/// One bar for each program.
pub struct Panel {
    pub title: &'static str,
    pub ratios: Vec<f64>,
}

const NAMES_WIDTH: f64 = 60.0;
const PANEL_WIDTH: f64 = 240.0;
/// The length of a bar whose ratio is 1.
const UNIT: f64 = 140.0;
const ROW_HEIGHT: f64 = 22.0;
const TOP: f64 = 56.0;

pub fn draw(names: &[&str], panels: &[Panel]) -> String {
    let (width, bottom) = (NAMES_WIDTH + PANEL_WIDTH * panels.len() as f64, TOP + ROW_HEIGHT * names.len() as f64);
    let row_top = |row: usize| TOP + ROW_HEIGHT * row as f64;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n",
        bottom + 8.0
    );
    text(&mut svg, 8.0, 18.0, "As a share of llc -O2, which is the dashed line. Shorter is better.");
    names.iter().enumerate().for_each(|(row, name)| text(&mut svg, 8.0, row_top(row) + 13.0, name));
    for (column, panel) in panels.iter().enumerate() {
        let left = NAMES_WIDTH + PANEL_WIDTH * column as f64;
        text(&mut svg, left, TOP - 10.0, panel.title);
        for (row, &ratio) in panel.ratios.iter().enumerate() {
            let (top, length, colour) = (row_top(row), UNIT * ratio, if ratio <= 1.0 { "#3274a1" } else { "#e1812c" });
            writeln!(svg, "<rect x='{left}' y='{top}' width='{length:.1}' height='16' fill='{colour}'/>").unwrap();
            let label_at = if ratio < 0.5 { length } else { length.max(UNIT) };
            text(&mut svg, left + label_at + 5.0, top + 13.0, &format!("{ratio:.3}"));
        }
        writeln!(svg, "<path d='M{} {}V{bottom}' stroke='black' stroke-dasharray='3'/>", left + UNIT, TOP - 4.0)
            .unwrap();
    }
    svg + "</svg>\n"
}

fn text(svg: &mut String, x: f64, y: f64, words: &str) {
    writeln!(svg, "<text x='{x:.1}' y='{y}'>{words}</text>").unwrap();
}
