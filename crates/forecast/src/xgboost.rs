//! XGBoost's JSON format, for one head.

use serde::{Deserialize, Serialize, de::IgnoredAny};

use crate::trees::{Booster, Node, Objective, Tree, check_size};
use crate::{Features, ForecastError, Head, Target};

/// The longest file of a model, in bytes.
pub const MAX_FILE_BYTES: usize = 64 << 20;
/// The parent of a root.
const NO_PARENT: i64 = i32::MAX as i64;

#[derive(Deserialize)]
struct File {
    learner: Learner,
}

#[derive(Deserialize)]
struct Learner {
    #[serde(default)]
    feature_names: Vec<String>,
    gradient_booster: Named<Forest>,
    learner_model_param: Parameters,
    objective: Named<IgnoredAny>,
}

#[derive(Deserialize)]
struct Named<T> {
    name: String,
    model: Option<T>,
}

#[derive(Deserialize)]
struct Parameters {
    base_score: String,
    num_class: String,
    num_target: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Forest {
    tree_info: Vec<usize>,
    trees: Vec<Columns>,
}

/// What evaluating needs of a tree. A leaf has no children, and its score as its condition.
#[derive(Default, Serialize, Deserialize)]
struct Columns {
    categories: Vec<u32>,
    default_left: Vec<u8>,
    left_children: Vec<i64>,
    right_children: Vec<i64>,
    split_conditions: Vec<f32>,
    split_indices: Vec<u64>,
    tree_param: TreeParameters,
}

#[derive(Default, Serialize, Deserialize)]
struct TreeParameters {
    num_deleted: String,
    num_feature: String,
    num_nodes: String,
    size_leaf_vector: String,
}

/// Reads a head's file. [`Booster::check`] does the rest of the checking.
pub(crate) fn read(head: Head, text: &str) -> Result<Booster, ForecastError> {
    let malformed =
        |reason: &str| ForecastError::Malformed { file: head.file(), reason: reason.into() };
    let unsupported = |what: &str, instead| {
        Err(ForecastError::Unsupported { file: head.file(), what: brief(what), instead })
    };
    if text.len() > MAX_FILE_BYTES {
        return Err(ForecastError::TooLarge { limit: MAX_FILE_BYTES, unit: "bytes in a file" });
    }
    let File { learner } = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| malformed(&brief(&error.to_string())))?;
    if let Some(difference) = difference(&learner.feature_names) {
        return Err(ForecastError::OtherFeatures { file: head.file(), difference });
    }
    let objective = match (head.target(), learner.objective.name.as_str()) {
        (Target::RedRisk, "binary:logistic" | "reg:logistic") => Objective::Logistic,
        (Target::RedRisk, other) => return unsupported(other, "binary:logistic"),
        (_, "multi:softprob" | "multi:softmax") => Objective::Classes,
        (_, "reg:squarederror") => Objective::Ordinal,
        (_, other) => return unsupported(other, "multi:softprob or reg:squarederror"),
    };
    let (booster, parameters) = (learner.gradient_booster, learner.learner_model_param);
    let Some(forest) = booster.model.filter(|_| booster.name == "gbtree") else {
        return unsupported(&booster.name, "the booster gbtree");
    };
    let has_vectors = |tree: &Columns| !matches!(&*tree.tree_param.size_leaf_vector, "0" | "1");
    if parameters.num_target.as_ref().is_some_and(|it| it != "1")
        || forest.trees.iter().any(has_vectors)
    {
        return unsupported(
            "several targets or vector leaves",
            "one target and one_output_per_tree",
        );
    }
    if forest.trees.iter().any(|tree| !tree.categories.is_empty()) {
        return unsupported("categorical splits", "numeric features");
    }
    if forest.tree_info.len() != forest.trees.len() {
        return Err(malformed("tree_info does not match the trees"));
    }
    check_size(forest.trees.iter().map(|tree| tree.left_children.len()).sum())?;
    let trees = forest.trees.iter().zip(forest.tree_info).map(|(tree, output)| tree.read(output));
    let mut base_scores =
        parameters.base_scores().ok_or_else(|| malformed("bad base_score or num_class"))?;
    if objective == Objective::Logistic {
        // Labels that are all alike give 0 or 1, which XGBoost reads as a hair inside.
        let in_range = base_scores.iter_mut().filter(|score| (0.0..=1.0).contains(*score));
        in_range.for_each(|score| *score = score.clamp(1e-6, 1.0 - 1e-6));
    }
    Ok(Booster {
        objective,
        base_scores,
        trees: (trees.collect::<Option<_>>())
            .ok_or_else(|| malformed("a node is missing, or is reached twice"))?,
    })
}

/// Keeps what a file says from flooding a message.
fn brief(text: &str) -> String {
    text.chars().take(160).flat_map(char::escape_debug).collect::<String>().replace("\\\"", "\"")
}

fn difference(names: &[String]) -> Option<String> {
    let expected = Features::NAMES;
    match names.iter().zip(expected).position(|(name, expected)| name != expected) {
        Some(at) => {
            Some(format!("feature {at} is \"{}\", not {:?}", brief(&names[at]), expected[at]))
        }
        None if names.len() == expected.len() => None,
        None => Some(format!("it names {} of them, not {}", names.len(), expected.len())),
    }
}

impl Parameters {
    /// One score for all outputs or, since XGBoost 3.1, a list of them.
    fn base_scores(&self) -> Option<Vec<f32>> {
        let outputs = usize::from(self.num_class.parse::<u8>().ok()?.max(1));
        let listed = self.base_score.trim_matches(['[', ']']).split(',');
        let scores: Vec<f32> = listed.map(|it| it.trim().parse().ok()).collect::<Option<_>>()?;
        match scores[..] {
            [score] => Some(vec![score; outputs]),
            _ => (scores.len() == outputs).then_some(scores),
        }
    }
}

impl Columns {
    /// The nodes that the root reaches, level by level; pruning leaves others behind.
    fn read(&self, output: usize) -> Option<Tree> {
        let mut is_reached = vec![false; self.left_children.len()];
        let (mut queue, mut nodes) = (vec![0], Vec::with_capacity(is_reached.len()));
        while let Some(&at) = queue.get(nodes.len()) {
            if std::mem::replace(is_reached.get_mut(at)?, true) {
                return None;
            }
            let value = *self.split_conditions.get(at)?;
            nodes.push(match (self.left_children[at], *self.right_children.get(at)?) {
                (-1, -1) => Node::Leaf(value),
                (left, right) => {
                    queue.extend([usize::try_from(left).ok()?, usize::try_from(right).ok()?]);
                    Node::Split {
                        feature: u8::try_from(*self.split_indices.get(at)?).unwrap_or(u8::MAX),
                        threshold: value,
                        missing_left: *self.default_left.get(at)? != 0,
                    }
                }
            });
        }
        Some(Tree { output, nodes })
    }
}

/// A tree with the other columns that XGBoost requires. A model keeps no statistics of its
/// training, so they are zero.
#[derive(Serialize)]
struct WholeTree {
    id: usize,
    #[serde(flatten)]
    columns: Columns,
    parents: Vec<i64>,
    split_type: Vec<u8>,
    base_weights: Vec<f32>,
    loss_changes: Vec<f32>,
    sum_hessian: Vec<f32>,
    categories_nodes: [u8; 0],
    categories_segments: [u8; 0],
    categories_sizes: [u8; 0],
}

impl WholeTree {
    fn of((id, tree): (usize, &Tree)) -> Self {
        let (length, mut parents) = (tree.nodes.len(), vec![NO_PARENT]);
        let tree_param = TreeParameters {
            num_deleted: "0".into(),
            num_feature: Features::COUNT.to_string(),
            num_nodes: length.to_string(),
            size_leaf_vector: "1".into(),
        };
        let mut columns = Columns { tree_param, ..Columns::default() };
        for (own, (node, left)) in (0..).zip(tree.linked()) {
            let (feature, value, missing_left) = match node {
                Node::Leaf(score) => (0, score, false),
                Node::Split { feature, threshold, missing_left } => {
                    parents.extend([own, own]);
                    (feature, threshold, missing_left)
                }
            };
            columns.default_left.push(missing_left.into());
            columns.left_children.push(left.map_or(-1, |left| left as i64));
            columns.right_children.push(left.map_or(-1, |left| left as i64 + 1));
            columns.split_conditions.push(value);
            columns.split_indices.push(feature.into());
        }
        Self {
            id,
            columns,
            parents,
            split_type: vec![0; length],
            base_weights: vec![0.0; length],
            loss_changes: vec![0.0; length],
            sum_hessian: vec![0.0; length],
            categories_nodes: [],
            categories_segments: [],
            categories_sizes: [],
        }
    }
}

/// A head's file.
pub(crate) fn write(Booster { objective, base_scores, trees }: &Booster) -> String {
    let classes = if *objective == Objective::Classes { base_scores.len() } else { 0 };
    let regression = r#""reg_loss_param":{"scale_pos_weight":"1"}"#;
    let objective = match objective {
        Objective::Classes => {
            format!(r#""multi:softprob","softmax_multiclass_param":{{"num_class":"{classes}"}}"#)
        }
        Objective::Ordinal => format!(r#""reg:squarederror",{regression}"#),
        Objective::Logistic => format!(r#""binary:logistic",{regression}"#),
    };
    // XGBoost before 3.1 reads only a single score.
    let base_score = match base_scores.iter().all(|&score| score == base_scores[0]) {
        true => json(&base_scores[0]),
        false => json(base_scores),
    };
    format!(
        concat!(
            r#"{{"learner":{{"attributes":{{}},"feature_names":{names},"feature_types":[],"#,
            r#""gradient_booster":{{"model":{{"gbtree_model_param":{{"num_parallel_tree":"1","#,
            r#""num_trees":"{count}"}},"tree_info":{outputs},"trees":{trees}}},"name":"gbtree"}},"#,
            r#""learner_model_param":{{"base_score":"{base_score}","boost_from_average":"0","#,
            r#""num_class":"{classes}","num_feature":"{features}","num_target":"1"}},"#,
            r#""objective":{{"name":{objective}}}}},"version":[3,0,0]}}"#,
            "\n"
        ),
        names = json(&Features::NAMES[..]),
        count = trees.len(),
        outputs = json(&trees.iter().map(|tree| tree.output).collect::<Vec<_>>()),
        trees = json(&trees.iter().enumerate().map(WholeTree::of).collect::<Vec<_>>()),
        base_score = base_score,
        classes = classes,
        features = Features::COUNT,
        objective = objective,
    )
}

fn json(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("numbers, names and lists of them are JSON")
}
