//! Random joins of the tables `t0` to `t4`, which have the columns `x`, `y` and `z`.

use harness::data::Random;

pub const TABLE_COUNT: usize = 5;

pub struct Generator {
    random: Random,
    /// Keeps to joins that must never be refused.
    is_plain: bool,
    names: usize,
    views: Vec<String>,
    ctes: Vec<String>,
}

/// Part of a `FROM`, and the aliases that it brings into scope.
struct Item {
    sql: String,
    aliases: Vec<String>,
}

impl Generator {
    pub fn new(seed: u64, is_plain: bool) -> Self {
        Self { random: Random::new(seed), is_plain, names: 0, views: Vec::new(), ctes: Vec::new() }
    }

    /// The statements that make a query's views, and the query.
    pub fn query(&mut self, most_inputs: usize) -> (String, String) {
        let inputs = 2 + self.random.below(most_inputs - 1);
        let item = self.item(inputs);
        let body = format!("SELECT 1 FROM {} WHERE {}", item.sql, self.filters(&item));
        let query = with(&std::mem::take(&mut self.ctes), &body);
        (std::mem::take(&mut self.views).join(";"), query)
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("n{}", self.names)
    }

    fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.random.below(choices.len())]
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.random.below(count) == 0
    }

    fn item(&mut self, inputs: usize) -> Item {
        let first_cte = self.ctes.len();
        let item = if inputs == 1 {
            let alias = self.name();
            Item { sql: format!("t{} {alias}", self.random.below(TABLE_COUNT)), aliases: vec![alias] }
        } else {
            self.join(inputs)
        };
        if self.one_in(4) { self.wrap(&item, first_cte) } else { item }
    }

    fn join(&mut self, inputs: usize) -> Item {
        let on_the_left = 1 + self.random.below(inputs - 1);
        let (left, right) = (self.item(on_the_left), self.item(inputs - on_the_left));
        let kind = *self.pick(&["INNER", "INNER", "LEFT", "LEFT", "LEFT", "RIGHT", "RIGHT", "CROSS"]);
        let mut sql = format!("({} {kind} JOIN {}", left.sql, right.sql);
        if kind != "CROSS" {
            let mut ends = [&left, &right].map(|side| self.pick(&side.aliases));
            let mut conditions = Vec::new();
            for _ in 0..*self.pick(&[1, 1, 1, 2]) {
                conditions.push(format!("{} = {}", self.key(ends[0]), self.key(ends[1])));
                if !self.is_plain && self.one_in(4) {
                    ends = [&left, &right].map(|side| self.pick(&side.aliases));
                }
            }
            for end in ends {
                if self.one_in(4) {
                    conditions.push(self.filter(end));
                }
            }
            if !self.is_plain && self.one_in(10) {
                conditions.remove(0);
                conditions.push(self.pick(&["true", "true", "false", "NULL"]).to_string());
            }
            sql += &format!(" ON {}", conditions.join(" AND "));
        }
        Item { sql: sql + ")", aliases: [left.aliases, right.aliases].concat() }
    }

    /// Makes it a subquery, a CTE or a view. It may use the CTEs from `first_cte` on.
    fn wrap(&mut self, item: &Item, first_cte: usize) -> Item {
        let columns = ["x", "y", "z"].map(|name| {
            let alias = self.pick(&item.aliases);
            format!("{} AS {name}", self.key(alias))
        });
        let body = format!("SELECT {} FROM {} WHERE {}", columns.join(", "), item.sql, self.filters(item));
        let name = self.name();
        let sql = match self.random.below(3) {
            0 => format!("({body}) {name}"),
            1 => {
                self.ctes.push(format!("{name} AS ({body})"));
                name.clone()
            }
            _ => {
                self.views.push(format!("CREATE VIEW {name} AS {}", with(&self.ctes.split_off(first_cte), &body)));
                name.clone()
            }
        };
        Item { sql, aliases: vec![name] }
    }

    fn column(&mut self, alias: &str) -> String {
        format!("{alias}.{}", self.pick(&["x", "y", "z"]))
    }

    fn key(&mut self, alias: &str) -> String {
        let column = self.column(alias);
        match self.random.below(10) {
            0 => format!("({column} + 1)"),
            1 => format!("{column}::numeric"),
            2 if !self.is_plain => format!("coalesce({column}, 1)"),
            _ => column,
        }
    }

    fn filters(&mut self, item: &Item) -> String {
        let filters = (0..*self.pick(&[0, 0, 1, 1, 2])).map(|_| {
            let alias = self.pick(&item.aliases);
            self.filter(alias) + " AND "
        });
        String::from_iter(filters) + "true"
    }

    fn filter(&mut self, alias: &str) -> String {
        let (column, other) = (self.column(alias), self.column(alias));
        match self.random.below(if self.is_plain { 3 } else { 9 }) {
            0 => format!("{column} > 0"),
            1 => format!("{column} <= {other}"),
            2 => format!("{column} IS NOT NULL"),
            3 => format!("{column} IS NULL"),
            4 => format!("coalesce({column}, 0) < 2"),
            5 => format!("({column} IS NULL OR {other} > 1)"),
            6 => format!("{column} IS DISTINCT FROM 1"),
            7 => format!("NOT EXISTS (SELECT FROM t1 WHERE t1.x = {column} + 2)"),
            _ => format!("{column} IN (SELECT y FROM t2)"),
        }
    }
}

fn with(ctes: &[String], body: &str) -> String {
    if ctes.is_empty() { body.into() } else { format!("WITH {} {body}", ctes.join(", ")) }
}
