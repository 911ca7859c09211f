create table users (name text primary key, password_sha256 text not null);
insert into users values ('buyer', encode(sha256('opensesame'), 'hex'));
