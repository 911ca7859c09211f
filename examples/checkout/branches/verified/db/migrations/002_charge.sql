alter table orders add column charge text;
