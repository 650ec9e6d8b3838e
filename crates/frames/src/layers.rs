//! Which channels are colour, and which layer is the picture.

use serde::Serialize;

use crate::Error;

/// What renderers call the picture itself.
const BEAUTY: [&str; 7] = ["", "c", "cf", "rgba", "rgb", "beauty", "color"];
/// Words in the names of passes that hold data, though often in channels called R, G and B.
const DATA: &str = "n ng nw p pw pref z depth cameradepth normal normals position velocity motion \
    motionvector motionvectors vector uv st id primid element hitn hitng hitp hitpz hituv hitdist \
    mask matte alpha samples";

/// A pass: the channels of a part, or those that share a prefix.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Layer {
    /// Its name, which is empty for the plain channels of a file.
    pub name: String,
    /// Its channels, without the prefix.
    pub channels: Vec<String>,
}

impl Layer {
    /// Whether it holds light, and not data such as depth or normals.
    pub fn is_colour(&self) -> bool {
        let name = self.name.to_lowercase();
        let is_data =
            |word: &str| word.starts_with("crypto") || DATA.split(' ').any(|it| it == word);
        !self.colours().is_empty() && !name.split(['.', '_', ':']).any(is_data)
    }

    /// Where red, green and blue are among its channels, or else grey.
    pub(crate) fn colours(&self) -> Vec<usize> {
        let wanted = [["r", "red"], ["g", "green"], ["b", "blue"]];
        let rgb: Option<Vec<usize>> = wanted.iter().map(|names| self.find(names)).collect();
        let grey = self.find(&["y"]).filter(|_| self.find(&["x"]).is_none());
        rgb.unwrap_or_else(|| Vec::from_iter(grey))
    }

    pub(crate) fn alpha(&self) -> Option<usize> {
        self.find(&["a", "alpha"])
    }

    fn find(&self, names: &[&str]) -> Option<usize> {
        self.channels.iter().position(|it| names.iter().any(|name| it.eq_ignore_ascii_case(name)))
    }
}

/// The layer called `wanted`, or else the picture, if there is one.
pub(crate) fn choose(layers: &[Layer], wanted: Option<&str>) -> Result<Option<usize>, Error> {
    if let Some(name) = wanted {
        let known = || layers.iter().map(|it| it.name.clone()).collect();
        let found = layers.iter().position(|it| it.name == name);
        return found.map(Some).ok_or_else(|| Error::NoLayer { name: name.into(), known: known() });
    }
    let is_other = |&at: &usize| !BEAUTY.contains(&layers[at].name.to_lowercase().as_str());
    Ok((0..layers.len()).filter(|&at| layers[at].is_colour()).min_by_key(is_other))
}
