create table orders (
    id serial primary key,
    buyer text not null references users,
    total integer not null,
    status text not null default 'new'
);
