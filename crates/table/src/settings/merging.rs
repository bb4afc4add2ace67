//! Joins what two windows did to the settings, so that neither undoes the other.

use std::collections::{BTreeMap, BTreeSet};

use super::{SavedQuery, Settings, remember};

impl Settings {
    /// Makes the changes that lead from `before` to `after`, and leaves all else as it is.
    pub fn replay(&mut self, before: &Self, after: &Self) {
        // Every field is named, so that the compiler reports a new one that is not merged.
        let Self {
            format: _,
            theme,
            local_time,
            read_only,
            mark_stream_breaks,
            query_memory,
            time_zone,
            window,
            history_width,
            inspector_width,
            history_folded,
            inspector_folded,
            recent,
            queries,
            datafusion_queries,
            saved_queries: _,
            keys,
            expectations,
            connections,
            catalog,
            cluster,
            cache_limit,
            others: _,
        } = self;
        replay_value(theme, &before.theme, &after.theme);
        replay_value(local_time, &before.local_time, &after.local_time);
        replay_value(read_only, &before.read_only, &after.read_only);
        replay_value(mark_stream_breaks, &before.mark_stream_breaks, &after.mark_stream_breaks);
        replay_value(query_memory, &before.query_memory, &after.query_memory);
        replay_value(time_zone, &before.time_zone, &after.time_zone);
        replay_value(window, &before.window, &after.window);
        replay_value(history_width, &before.history_width, &after.history_width);
        replay_value(inspector_width, &before.inspector_width, &after.inspector_width);
        replay_value(history_folded, &before.history_folded, &after.history_folded);
        replay_value(inspector_folded, &before.inspector_folded, &after.inspector_folded);
        replay_value(catalog, &before.catalog, &after.catalog);
        replay_value(cluster, &before.cluster, &after.cluster);
        replay_value(cache_limit, &before.cache_limit, &after.cache_limit);
        replay_list(recent, &before.recent, &after.recent);
        replay_list(queries, &before.queries, &after.queries);
        replay_list(datafusion_queries, &before.datafusion_queries, &after.datafusion_queries);
        replay_map(keys, &before.keys, &after.keys);
        replay_set(&mut expectations.rules, &before.expectations.rules, &after.expectations.rules);
        replay_set(&mut expectations.dismissed, &before.expectations.dismissed, &after.expectations.dismissed);
        replay_map(connections, &before.connections, &after.connections);
        self.replay_saved_queries(&before.saved_queries, &after.saved_queries);
    }

    fn replay_saved_queries(&mut self, before: &[SavedQuery], after: &[SavedQuery]) {
        // A query that another window has changed meanwhile is not among these, and stays.
        self.saved_queries.retain(|query| after.contains(query) || !before.contains(query));
        for query in after {
            if !before.contains(query) && !self.saved_queries.contains(query) {
                self.save_query(query.clone());
            }
        }
    }

    /// Takes the lists that windows share from the settings on disk. Each window keeps its own appearance, and only
    /// the user switches its read-only mode off.
    pub fn take_shared(&mut self, stored: &Self) {
        self.read_only |= stored.read_only;
        self.recent.clone_from(&stored.recent);
        self.queries.clone_from(&stored.queries);
        self.datafusion_queries.clone_from(&stored.datafusion_queries);
        self.saved_queries.clone_from(&stored.saved_queries);
        self.expectations.clone_from(&stored.expectations);
    }
}

fn replay_value<T: Clone + PartialEq>(value: &mut T, before: &T, after: &T) {
    if before != after {
        value.clone_from(after);
    }
}

fn replay_map<T: Clone + PartialEq>(
    map: &mut BTreeMap<String, T>,
    before: &BTreeMap<String, T>,
    after: &BTreeMap<String, T>,
) {
    map.retain(|key, _| after.contains_key(key) || !before.contains_key(key));
    for (key, value) in after {
        if before.get(key) != Some(value) {
            map.insert(key.clone(), value.clone());
        }
    }
}

fn replay_set<T: Clone + Ord>(set: &mut BTreeSet<T>, before: &BTreeSet<T>, after: &BTreeSet<T>) {
    set.retain(|item| after.contains(item) || !before.contains(item));
    set.extend(after.difference(before).cloned());
}

/// Merges a list that [`remember`] keeps. The items that were used since go before those that kept their order.
fn replay_list(list: &mut Vec<String>, before: &[String], after: &[String]) {
    list.retain(|item| after.contains(item) || !before.contains(item));
    let mut older = before.iter().rev();
    let in_order = after.iter().rev().take_while(|item| older.any(|old| old == *item)).count();
    for item in after.iter().rev().skip(in_order) {
        remember(list, item);
    }
}
