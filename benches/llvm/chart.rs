//! Draws ratios to LLVM as bars, in SVG.

use std::fmt::Write;

/// One bar for each program.
pub struct Panel {
    pub title: String,
    pub ratios: Vec<f64>,
}

const COLUMNS: usize = 2;
const PANEL_WIDTH: f64 = 380.0;
const NAMES_WIDTH: f64 = 56.0;
/// The length of a bar whose ratio is 1.
const UNIT: f64 = 180.0;
const LINE: f64 = 20.0;

pub fn draw(names: &[&str], panels: &[Panel]) -> String {
    let panel_height = LINE * (names.len() + 2) as f64;
    let (width, height) =
        (PANEL_WIDTH * COLUMNS as f64, LINE * 2.0 + panel_height * panels.len().div_ceil(COLUMNS) as f64);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='sans-serif' \
         font-size='13'>\n<rect width='100%' height='100%' fill='white'/>\n"
    );
    text(&mut svg, 8.0, LINE, "As a share of LLVM's, which is the dashed line. Shorter is better.");
    for (index, panel) in panels.iter().enumerate() {
        let (x, y) =
            (8.0 + PANEL_WIDTH * (index % COLUMNS) as f64, LINE * 2.5 + panel_height * (index / COLUMNS) as f64);
        writeln!(svg, "<g transform='translate({x} {y})'>").unwrap();
        draw_panel(&mut svg, names, panel);
        svg += "</g>\n";
    }
    svg + "</svg>\n"
}

fn draw_panel(svg: &mut String, names: &[&str], panel: &Panel) {
    writeln!(svg, "<text font-weight='bold'>{}</text>", panel.title).unwrap();
    for (row, (name, &ratio)) in names.iter().zip(&panel.ratios).enumerate() {
        let (top, length) = (LINE * (row as f64 + 0.5), UNIT * ratio);
        let colour = if ratio <= 1.0 { "#3274a1" } else { "#e1812c" };
        text(svg, 0.0, top + 12.0, name);
        writeln!(svg, "<rect x='{NAMES_WIDTH}' y='{top}' width='{length:.1}' height='15' fill='{colour}'/>").unwrap();
        let label_at = if ratio < 0.7 { length } else { length.max(UNIT) };
        text(svg, NAMES_WIDTH + label_at + 5.0, top + 12.0, &format!("{ratio:.3}"));
    }
    let (x, bottom) = (NAMES_WIDTH + UNIT, LINE * (names.len() as f64 + 0.5));
    writeln!(svg, "<path d='M{x} 6V{bottom}' stroke='black' stroke-dasharray='3'/>").unwrap();
}

fn text(svg: &mut String, x: f64, y: f64, words: &str) {
    writeln!(svg, "<text x='{x:.1}' y='{y}'>{words}</text>").unwrap();
}
