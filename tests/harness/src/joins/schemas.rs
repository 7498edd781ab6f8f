//! The tables that joins are drawn from, with their filters and the ways to join them.

pub struct Schema {
    pub name: &'static str,
    pub queries: usize,
    /// Each table, with filters that keep from a few of its rows to most.
    pub tables: &'static [(&'static str, &'static [&'static str])],
    /// Two tables with their key columns, which are separated by spaces.
    pub links: &'static [[(&'static str, &'static str); 2]],
}

pub const SCHEMAS: [Schema; 3] = [FLIGHTS, BASEBALL, SHOP];

const FLIGHTS: Schema = Schema {
    name: "flights",
    queries: 24,
    tables: &[
        ("flights", &["origin = 'JFK'", "origin = 'LGA'", "arr_delay > 30", "distance > 1500", "carrier = 'UA'"]),
        ("planes", &["seats > 100", "year < 2005", "manufacturer = 'BOEING'"]),
        ("airports", &["lon < -90", "alt < 500"]),
        ("airlines", &["name LIKE '%Inc.'"]),
    ],
    links: &[
        [("flights", "tailnum"), ("planes", "tailnum")],
        [("flights", "dest"), ("airports", "faa")],
        [("flights", "carrier"), ("airlines", "carrier")],
        [("flights", "tailnum"), ("flights", "tailnum")],
        [("flights", "tailnum day"), ("flights", "tailnum day")],
        [("flights", "flight day"), ("flights", "flight day")],
    ],
};

const BASEBALL: Schema = Schema {
    name: "baseball",
    queries: 48,
    tables: &[
        ("people", &["country = 'USA'", "bats = 'L'", "born > 1950", "weight > 170"]),
        ("batting", &["hits > 50", "home_runs = 0", "year > 1960", "games > 20", "home_runs > 25"]),
        ("pitching", &["wins > 0", "games > 10", "year > 1950", "wins > 15"]),
        ("fielding", &["position = 'OF'", "position <> 'P'", "games > 10", "year < 2000"]),
        ("salaries", &["salary > 200000", "salary > 5000000"]),
        ("teams", &["rank <= 3", "league = 'NL'"]),
    ],
    links: &[
        [("people", "player"), ("batting", "player")],
        [("people", "player"), ("fielding", "player")],
        [("people", "player"), ("pitching", "player")],
        [("batting", "player year"), ("fielding", "player year")],
        [("batting", "player year team"), ("pitching", "player year team")],
        [("fielding", "player year"), ("pitching", "player year")],
        [("batting", "player year"), ("salaries", "player year")],
        [("batting", "team year"), ("teams", "team year")],
    ],
};

const SHOP: Schema = Schema {
    name: "generated",
    queries: 72,
    tables: &[
        ("customers", &["points > 1", "points < 3", "points > 20", "region < 8", "region = 12"]),
        ("products", &["price > 40", "price < 60", "category = 1", "price > 100"]),
        ("orders", &["day > 100", "day < 200", "day > 330"]),
        ("items", &["quantity > 1", "quantity < 3", "quantity > 4"]),
        ("reviews", &["stars > 2", "stars = 1", "stars < 5"]),
        ("visits", &["pages > 3", "day < 180", "pages > 12"]),
    ],
    links: &[
        [("customers", "id"), ("orders", "customer")],
        [("customers", "id"), ("reviews", "customer")],
        [("customers", "id"), ("visits", "customer")],
        [("orders", "id"), ("items", "order_id")],
        [("products", "id"), ("items", "product")],
        [("products", "id"), ("reviews", "product")],
        [("orders", "customer day"), ("visits", "customer day")],
    ],
};
