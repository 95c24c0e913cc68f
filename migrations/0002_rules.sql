-- A run's patterns as they were gathered when it was concluded. Runs from before rules have none.
create table patterns (
    run_id bigint not null references runs on delete cascade,
    id text collate "C" not null,
    title text not null,
    rule text[] not null,
    holes jsonb not null,
    primary key (run_id, id)
);
